import { createParser } from "eventsource-parser";
import * as z from "zod";
import type { Send } from "../platform/upstream.ts";

/** Hermes cuts longer text without saying so. */
export const MAX_TEXT_LENGTH = 65_536;
const MAX_ANSWER_LENGTH = 400_000;

const SESSION_HEADER = "x-hermes-session-id";
const PROGRESS_EVENT = "hermes.tool.progress";

/** Statuses that Hermes gives before it starts a turn, and that time or the operator will cure. */
const NOT_STARTED = new Map([
  [401, "wrong_credential"],
  [403, "wrong_credential"],
  [404, "no_chat_api"],
  [429, "busy"],
  [503, "draining"],
]);

export type Usage = z.infer<typeof Usage>;
const Usage = z.object({
  prompt_tokens: z.number(),
  completion_tokens: z.number(),
  total_tokens: z.number(),
});

const Said = z.object({ content: z.string().nullish() }).optional();

/** A chunk of a stream, or a whole completion. */
const Completion = z.object({
  choices: z.array(z.object({ delta: Said, message: Said, finish_reason: z.string().nullish() })).default([]),
  usage: Usage.nullish().catch(undefined),
});

export type TurnProgress =
  { type: "alive" } | { type: "delta"; text: string } | { type: "tool"; progress: object };

export interface TurnRequest {
  /** An id that Hermes does not know starts an empty session. */
  sessionId: string;
  text: string;
  /** As `data:` URLs. */
  images?: string[];
  /** A system message for this turn alone. */
  instructions?: string;
  /** By default, the upstream's own. */
  timeoutMs?: number;
  onProgress?(progress: TurnProgress): void;
}

export type TurnOutcome =
  /** `sessionId` is the one in effect, which compaction may have changed. */
  | { kind: "answered"; text: string; sessionId: string; truncated: boolean; usage?: Usage }
  /** Hermes did not start the turn. It is safe to try again. */
  | { kind: "not-started"; reason: string }
  /** Hermes will never take this message. */
  | { kind: "refused"; reason: string }
  /** The turn may have used tools, so it must not be run again. */
  | { kind: "lost"; reason: string };

async function jsonOf(send: Send, path: string): Promise<{ status: number; body: unknown }> {
  const response = await send(path);
  return { status: response.status, body: await response.json().catch(() => undefined) };
}

const Compacted = z.object({ session: z.object({ end_reason: z.literal("compression") }) });
const Continued = z.object({ session_id: z.string() });

/**
 * Call it before a turn. A refused connection and a lost answer throw alike, so only this read can show that
 * Hermes is down. It gives the session that carries on from this one, if compaction has ended it.
 */
export async function findSession(
  send: Send,
  sessionId: string,
): Promise<{ kind: "ready"; sessionId: string } | Extract<TurnOutcome, { kind: "not-started" }>> {
  const path = `/api/sessions/${encodeURIComponent(sessionId)}`;
  try {
    const { status, body } = await jsonOf(send, path);
    if (status !== 200 && status !== 404)
      return { kind: "not-started", reason: NOT_STARTED.get(status) ?? "unreachable" };
    if (!Compacted.safeParse(body).success) return { kind: "ready", sessionId };
    const child = Continued.parse((await jsonOf(send, `${path}/messages?limit=1`)).body);
    return { kind: "ready", sessionId: child.session_id };
  } catch {
    return { kind: "not-started", reason: "unreachable" };
  }
}

function bodyOf({ text, images = [], instructions }: TurnRequest): string {
  const pictures = images.map((url) => ({ type: "image_url", image_url: { url } }));
  const content = pictures.length > 0 ? [...(text ? [{ type: "text", text }] : []), ...pictures] : text;
  const messages = [
    ...(instructions ? [{ role: "system", content: instructions }] : []),
    { role: "user", content },
  ];
  // Always a stream: its keepalives stop a tunnel from closing a long turn.
  return JSON.stringify({
    model: "hermes-agent",
    messages,
    stream: true,
    stream_options: { include_usage: true },
  });
}

async function readAnswer(response: Response, { sessionId, onProgress }: TurnRequest): Promise<TurnOutcome> {
  const answer: { text: string; finish?: string; usage?: Usage } = { text: "" };
  const take = (json: unknown): void => {
    const { choices, usage } = Completion.parse(json);
    const [choice] = choices;
    const text = (choice?.delta ?? choice?.message)?.content ?? "";
    answer.text += text;
    answer.finish = choice?.finish_reason ?? answer.finish;
    answer.usage = usage ?? answer.usage;
    if (text) onProgress?.({ type: "delta", text });
  };

  onProgress?.({ type: "alive" });
  if (response.headers.get("content-type")?.startsWith("text/event-stream")) {
    const parser = createParser({
      onComment: () => onProgress?.({ type: "alive" }),
      onEvent({ event = "message", data }) {
        if (event === PROGRESS_EVENT) onProgress?.({ type: "tool", progress: JSON.parse(data) });
        else if (event === "message" && data !== "[DONE]") take(JSON.parse(data));
      },
    });
    const decoder = new TextDecoder();
    for await (const bytes of response.body ?? []) {
      parser.feed(decoder.decode(bytes, { stream: true }));
      if (answer.text.length > MAX_ANSWER_LENGTH) return { kind: "lost", reason: "answer_too_long" };
    }
  } else {
    take(await response.json());
  }

  const { text, finish, usage } = answer;
  if (finish === undefined) return { kind: "lost", reason: "cut_off" };
  if (finish === "error") return { kind: "lost", reason: "agent_failed" };
  const effective = response.headers.get(SESSION_HEADER) ?? sessionId;
  return { kind: "answered", text, sessionId: effective, truncated: finish === "length", usage };
}

/** Runs one turn, and sends it once. Record that it has started before calling. It never throws. */
export async function runTurn(send: Send, request: TurnRequest): Promise<TurnOutcome> {
  const { sessionId, timeoutMs } = request;
  try {
    const response = await send("/v1/chat/completions", {
      method: "POST",
      headers: { "content-type": "application/json", [SESSION_HEADER]: sessionId },
      body: bodyOf(request),
      signal: timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs),
    });
    if (response.ok) return await readAnswer(response, request);
    await response.body?.cancel();
    const reason = NOT_STARTED.get(response.status);
    if (reason) return { kind: "not-started", reason };
    return response.status < 500
      ? { kind: "refused", reason: `http_${response.status}` }
      : { kind: "lost", reason: "agent_failed" };
  } catch {
    return { kind: "lost", reason: "no_answer" };
  }
}
