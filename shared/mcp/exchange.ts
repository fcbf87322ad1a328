import { createParser } from "eventsource-parser";
import { isObject } from "../json/canonical.ts";
import { parseKeepingDigits } from "../json/exact.ts";
import { readBounded } from "../platform/bounded-body.ts";

export const MAX_REPLY_BYTES = 12 * 1024 * 1024;

export interface RpcReply {
  result?: Record<string, unknown>;
  error?: { code: number; message: string; data?: unknown };
}

export type Message = Record<string, unknown>;

export const REPLY_TOO_LARGE = Symbol("reply too large");

export type Reading = RpcReply | typeof REPLY_TOO_LARGE | undefined;

/** Where an event stream broke off, and how long its server asked us to wait before picking it up. */
export interface StreamPosition {
  lastEventId?: string;
  retryMs?: number;
}

/** We offer no sampling, roots or elicitation, and must say so or the server would wait for ever. */
export function answerTo({ id, method }: Message): Message {
  return method === "ping"
    ? { id, result: {} }
    : { id, error: { code: -32601, message: "Method not found" } };
}

export function isEventStream(response: Response): boolean {
  return response.headers.get("content-type")?.toLowerCase().startsWith("text/event-stream") ?? false;
}

/** The 2025-03-26 revision lets a server send several messages as one list. */
function messagesIn(text: string): Message[] {
  try {
    return [parseKeepingDigits(text)].flat().filter(isObject);
  } catch {
    return [];
  }
}

/** Reads the reply to request `id` from a JSON body or an event stream. Other messages go to `onMessage`. */
export async function readReply(
  response: Response,
  id: string,
  onMessage: (message: Message) => void,
  position: StreamPosition = {},
): Promise<Reading> {
  let reply: RpcReply | undefined;
  const take = (text: string): void => {
    for (const message of messagesIn(text)) {
      // A server that rejects a request before reading it cannot quote its id.
      if (message.method === undefined && (message.id === id || !response.ok)) reply ??= message;
      else onMessage(message);
    }
  };

  if (!isEventStream(response)) {
    const body = await readBounded(response, MAX_REPLY_BYTES);
    if (!body) return REPLY_TOO_LARGE;
    take(new TextDecoder().decode(body));
    return reply;
  }

  let eventBytes = 0;
  const parser = createParser({
    onEvent(event) {
      eventBytes = 0;
      position.lastEventId = event.id ?? position.lastEventId;
      take(event.data);
    },
    onRetry(ms) {
      position.retryMs = ms;
    },
  });
  const decoder = new TextDecoder();
  try {
    for await (const chunk of response.body ?? []) {
      eventBytes += chunk.byteLength;
      if (eventBytes > MAX_REPLY_BYTES) return REPLY_TOO_LARGE;
      parser.feed(decoder.decode(chunk, { stream: true }));
      if (reply) break;
    }
  } catch {
    // A stream that breaks is like one that ends early: `position` says whether it can be resumed.
  }
  return reply;
}
