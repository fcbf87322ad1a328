import { Hono } from "hono";
import { readResponsesRequest } from "../../shared/channels/openai-request.ts";
import { newId } from "../../shared/crypto/ids.ts";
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
import { checkKey } from "./authenticate.ts";
import type { App } from "./env.ts";
import { openAiError, readJson, refusalResponse } from "./http.ts";

/** One answer in the shapes of OpenAI's Responses API: a response, of one message, of one text part. */
class Shapes {
  readonly messageId = newId("msg");
  readonly #common = {
    id: newId("resp"),
    object: "response",
    created_at: Math.floor(Date.now() / SECOND_MS),
    model: MODEL,
  };

  part(text: string): object {
    return { type: "output_text", text, annotations: [] };
  }

  message(text?: string): object {
    const [status, content] = text === undefined ? ["in_progress", []] : ["completed", [this.part(text)]];
    return { id: this.messageId, type: "message", role: "assistant", status, content };
  }

  unfinished(status: string, error: object | null = null): object {
    return { ...this.#common, status, output: [], error, incomplete_details: null };
  }

  finished(text: string, { truncated, usage }: Done): object {
    return {
      ...this.unfinished(truncated ? "incomplete" : "completed"),
      output: [this.message(text)],
      incomplete_details: truncated ? { reason: "max_output_tokens" } : null,
      usage: {
        input_tokens: usage?.prompt_tokens ?? 0,
        output_tokens: usage?.completion_tokens ?? 0,
        total_tokens: usage?.total_tokens ?? 0,
      },
    };
  }
}

async function* eventsOf(answer: Answer): AsyncGenerator<string> {
  const shapes = new Shapes();
  const inText = { item_id: shapes.messageId, output_index: 0, content_index: 0 };
  let sequence = 0;
  let text = "";
  const frame = (type: string, fields: object): string =>
    serverEvent({ type, sequence_number: sequence++, ...fields }, type);

  yield frame("response.created", { response: shapes.unfinished("in_progress") });
  yield frame("response.output_item.added", { output_index: 0, item: shapes.message() });
  yield frame("response.content_part.added", { ...inText, part: shapes.part("") });
  for await (const event of answer) {
    if (event.type === "delta") {
      text += event.text;
      yield frame("response.output_text.delta", { ...inText, delta: event.text });
    } else if (event.type === "done") {
      yield frame("response.output_text.done", { ...inText, text });
      yield frame("response.content_part.done", { ...inText, part: shapes.part(text) });
      yield frame("response.output_item.done", { output_index: 0, item: shapes.message(text) });
      yield frame(event.truncated ? "response.incomplete" : "response.completed", {
        response: shapes.finished(text, event),
      });
    } else if (event.type === "failed") {
      yield frame("response.failed", { response: shapes.unfinished("failed", openAiError(event.refusal)) });
    } else {
      yield KEEPALIVE;
    }
  }
}

/** AFFiNE AI's channel. */
export const responses = new Hono<App>().post("/v1/responses", async ({ req, env }) => {
  const proof = await checkKey(env, req.raw, "affine");
  if (!proof.ok) return refusalResponse(proof);
  const body = await readJson(req.raw, MAX_BODY_BYTES);
  const request = body.ok ? readResponsesRequest(body.value) : body;
  if (!request.ok) return refusalResponse(request);

  const answer = await answerTo(
    env,
    "affine",
    proof.value,
    request.value,
    req.header("idempotency-key") || undefined,
  );
  if (!answer.ok) return refusalResponse(answer);
  if (request.value.stream) return eventStream(eventsOf(answer.value));
  const whole = await wholeAnswer(answer.value);
  return whole.ok
    ? Response.json(new Shapes().finished(whole.value.text, whole.value))
    : refusalResponse(whole);
});
