import { EventSourceParserStream } from "eventsource-parser/stream";
import { parseCommand, useTheConsole } from "../../shared/channels/command.ts";
import type { ChatRequest } from "../../shared/channels/openai-request.ts";
import type { AnswerEvent } from "../../shared/channels/service.ts";
import { unanswered } from "../../shared/channels/turn.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { streamOf } from "../../shared/platform/stream.ts";
import type { KeyedChannel, Proof } from "./authenticate.ts";
import { type Env, inboxOf, settings } from "./env.ts";

/** Clients send the whole history with each message, earlier images included. */
export const MAX_BODY_BYTES = 25_000_000;

export const MODEL = "ody";

export type Answer = AsyncIterable<AnswerEvent> | AnswerEvent[];
export type Done = Extract<AnswerEvent, { type: "done" }>;

const INTERRUPTED = unanswered({ kind: "lost", reason: "interrupted" });

/** Always ends in `done` or `failed`, even if core restarts under it. */
async function* eventsOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<AnswerEvent> {
  try {
    for await (const { data } of stream
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())) {
      const event: AnswerEvent = JSON.parse(data);
      yield event;
      if (event.type === "done" || event.type === "failed") return;
    }
  } catch {
    // A broken stream and one that ends early mean the same.
  }
  yield { type: "failed", refusal: INTERRUPTED };
}

async function* startingWith(
  first: AnswerEvent,
  rest: AsyncGenerator<AnswerEvent>,
): AsyncGenerator<AnswerEvent> {
  yield first;
  yield* rest;
}

/** Our answer to a command, or else Hermes'. It waits for the turn to start, so that a refusal can have a status. */
export async function answerTo(
  env: Env,
  channel: KeyedChannel,
  proof: Proof,
  request: ChatRequest,
  key?: string,
): Promise<Result<Answer>> {
  const command = parseCommand(request.text);
  if (command) {
    const text = proof === "signed" ? await inboxOf(env).obey(command) : useTheConsole(settings().consoleUrl);
    return ok([
      { type: "delta", text: `Pantheon: ${text}` },
      { type: "done", truncated: false },
    ]);
  }
  const { stream: _, ...question } = request;
  const asked = await env.CONVERSATIONS.ask(
    envelope({ ...question, channel, key: `request ${key ?? newId("req")}` }),
  );
  if (!asked.ok) return asked;
  const events = eventsOf(asked.value);
  const first: AnswerEvent = (await events.next()).value;
  return first.type === "failed" ? first.refusal : ok(startingWith(first, events));
}

export async function wholeAnswer(answer: Answer): Promise<Result<Done & { text: string }>> {
  let text = "";
  for await (const event of answer) {
    if (event.type === "delta") text += event.text;
    if (event.type === "done") return ok({ ...event, text });
    if (event.type === "failed") return event.refusal;
  }
  return INTERRUPTED;
}

export const KEEPALIVE = ": keepalive\n\n";

export function serverEvent(data: object, name?: string): string {
  return `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
}

export function eventStream(frames: AsyncIterable<string>): Response {
  async function* bytes(): AsyncGenerator<Uint8Array> {
    for await (const frame of frames) yield Buffer.from(frame);
  }
  return new Response(streamOf(bytes()), {
    headers: { "content-type": "text/event-stream", "cache-control": "no-store" },
  });
}
