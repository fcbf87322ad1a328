import { Hono } from "hono";
import { readChatRequest } from "../../shared/channels/openai-request.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { refuse } from "../../shared/errors/result.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import {
  type Answer,
  answerTo,
  type Done,
  eventStream,
  KEEPALIVE,
  MAX_BODY_BYTES,
  MODEL,
  serverEvent,
  wholeAnswer,
} from "./answer.ts";
import { authenticateBrowser } from "./authenticate.ts";
import type { App } from "./env.ts";
import { openAiError, readJson, refusalResponse } from "./http.ts";

/** How Open WebUI's prompts for titles, tags and suggestions begin. They hold the whole chat, commands and all. */
const CHORE = /^### Task:[\s\S]*<chat_history>/;

const NO_CHORES = refuse(
  "policy_denied",
  "background_task",
  "Titles, tags and suggestions are not made here. Choose another task model in Open WebUI.",
);

function heading(object: string): object {
  return { id: newId("chatcmpl"), object, created: Math.floor(Date.now() / SECOND_MS), model: MODEL };
}

function finishReason({ truncated }: Done): string {
  return truncated ? "length" : "stop";
}

async function* chunksOf(answer: Answer, isHermesWebUi: boolean): AsyncGenerator<string> {
  const common = heading("chat.completion.chunk");
  const chunk = (delta: object, done?: Done): string =>
    serverEvent({
      ...common,
      choices: [{ index: 0, delta, finish_reason: done ? finishReason(done) : null }],
      usage: done?.usage,
    });

  yield chunk({ role: "assistant", content: "" });
  for await (const event of answer) {
    if (event.type === "delta") yield chunk({ content: event.text });
    else if (event.type === "done") yield chunk({}, event);
    // Hermes WebUI passes over an error in a stream, and would show an empty answer.
    else if (event.type === "failed" && isHermesWebUi)
      yield chunk({ content: `\n\nPantheon: ${event.refusal.message}` });
    else if (event.type === "failed") yield serverEvent({ error: openAiError(event.refusal) });
    else if (event.type === "tool" && isHermesWebUi)
      yield serverEvent({ ...event.progress, choices: [] }, "hermes.tool.progress");
    else yield KEEPALIVE;
  }
  yield "data: [DONE]\n\n";
}

export const chat = new Hono<App>().post("/v1/chat/completions", async ({ req, env }) => {
  const proof = await authenticateBrowser(env, req.raw);
  if (!proof.ok) return refusalResponse(proof);
  const body = await readJson(req.raw, MAX_BODY_BYTES);
  const request = body.ok ? readChatRequest(body.value) : body;
  if (!request.ok) return refusalResponse(request);
  if (req.header("x-openwebui-task") || CHORE.test(request.value.text)) return refusalResponse(NO_CHORES);

  // The client's name for the conversation is only ever hashed. It never reaches Hermes.
  const conversation = req.header("x-hermes-session-id") || req.header("x-openwebui-chat-id") || undefined;
  const answer = await answerTo(
    env,
    "webui",
    proof.value,
    { ...request.value, conversation },
    req.header("idempotency-key") || undefined,
  );
  if (!answer.ok) return refusalResponse(answer);
  // Hermes WebUI shows tool progress. Strict OpenAI clients choke on it.
  const isHermesWebUi = req.header("x-hermes-session-key")?.startsWith("webui:") ?? false;
  if (request.value.stream) return eventStream(chunksOf(answer.value, isHermesWebUi));

  const whole = await wholeAnswer(answer.value);
  if (!whole.ok) return refusalResponse(whole);
  const message = { role: "assistant", content: whole.value.text };
  const choices = [{ index: 0, message, finish_reason: finishReason(whole.value) }];
  return Response.json({ ...heading("chat.completion"), choices, usage: whole.value.usage });
});
