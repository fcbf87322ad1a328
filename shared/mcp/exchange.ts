import { createParser } from "eventsource-parser";
import { isObject } from "../json/canonical.ts";
import { parseKeepingDigits } from "../json/exact.ts";
import { readBounded } from "../platform/bounded-body.ts";

export const MAX_REPLY_BYTES = 12 * 1024 * 1024;

export interface RpcReply {
  result?: Record<string, unknown>;
  error?: { code: number; message: string };
}

export type Message = Record<string, unknown>;

export const REPLY_TOO_LARGE = Symbol("reply too large");

function isReply(message: unknown, id: string): message is RpcReply {
  return isObject(message) && message.method === undefined && message.id === id;
}

function parsed(text: string): unknown {
  try {
    return parseKeepingDigits(text);
  } catch {
    return undefined;
  }
}

/** Reads the reply to request `id` from a JSON body or an event stream. Other messages go to `onMessage`. */
export async function readReply(
  response: Response,
  id: string,
  onMessage: (message: Message) => void,
): Promise<RpcReply | typeof REPLY_TOO_LARGE | undefined> {
  if (!response.headers.get("content-type")?.toLowerCase().startsWith("text/event-stream")) {
    const body = await readBounded(response, MAX_REPLY_BYTES);
    if (!body) return REPLY_TOO_LARGE;
    const message = parsed(new TextDecoder().decode(body));
    // A server that rejects a request before reading it cannot quote its id.
    return isReply(message, id) || (!response.ok && isObject(message)) ? message : undefined;
  }

  let reply: RpcReply | undefined;
  const parser = createParser({
    onEvent({ data }) {
      const message = parsed(data);
      if (isReply(message, id)) reply = message;
      else if (isObject(message)) onMessage(message);
    },
  });
  const decoder = new TextDecoder();
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.byteLength;
    if (size > MAX_REPLY_BYTES) return REPLY_TOO_LARGE;
    parser.feed(decoder.decode(chunk, { stream: true }));
    if (reply) break;
  }
  return reply;
}
