import { Hono } from "hono";
import { streamSSE } from "hono/streaming";
import { HermesSessions } from "./hermes-sessions.ts";
import { HonoServer } from "./hono-server.ts";

export const HERMES_KEY = "hermes-stand-in-key-0123456789";

const USAGE = { prompt_tokens: 7, completion_tokens: 5, total_tokens: 12 };

const error = (code) => ({ error: { message: code, type: "invalid_request_error", param: null, code } });

/**
 * Hermes' API server, written from its documented API, in generation "0.19" or "later".
 * Spread `manifest()` into a test's manifest, and give the stack `secrets`.
 */
export class HermesStandIn extends HonoServer {
  secrets = { HERMES_KEY };
  /** Every turn that started: `{ sessionId, text, images, instructions, history }`. */
  turns = [];
  /** Plays the model. It may wait, call tools, or throw to make the turn fail. */
  answer = ({ text }) => `You said: ${text}`;
  /** Statuses with which the next turns are turned away before they start, such as 429 and 503. */
  refusals = [];
  /** The messaging adapters that its gateway runs, as `/health/detailed` lists them. */
  platforms = { api_server: { state: "connected" } };

  constructor(generation = "0.19") {
    super();
    this.generation = generation;
    this.version = generation === "0.19" ? "0.19.0" : "0.23.3";
    this.sessions = new HermesSessions(generation);
  }

  manifest() {
    return { hermes: { url: this.url, secret: "HERMES_KEY" } };
  }

  turnsWith(text) {
    return this.turns.filter((turn) => turn.text.includes(text));
  }

  app() {
    const health = () => ({ status: "ok", platform: "hermes-agent", version: this.version });
    const denied = error(this.generation === "0.19" ? "invalid_api_key" : "gateway_auth_failed");
    return new Hono()
      .get("/health", (c) => c.json(health()))
      .use(async (c, next) =>
        c.req.header("authorization") === `Bearer ${HERMES_KEY}` ? next() : c.json(denied, 401),
      )
      .get("/health/detailed", (c) =>
        c.json({ ...health(), gateway_state: "running", platforms: this.platforms }),
      )
      .post("/v1/chat/completions", (c) => this.#chat(c))
      .route("/", this.sessions.routes);
  }

  async #chat(c) {
    const { messages, stream } = await c.req.json();
    const refusal = this.refusals.shift();
    if (refusal) return c.json(error(refusal === 429 ? "rate_limit_exceeded" : "refused"), refusal);

    const { content } = messages.at(-1);
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    if (parts.some(({ type }) => type !== "text" && type !== "image_url"))
      return c.json(error("unsupported_content_type"), 400);
    // Without the header, conversations that open alike are one.
    const sessionId = c.req.header("x-hermes-session-id") ?? `api-${JSON.stringify(messages[0]).length}`;
    if (/\.\.|[/\\]/.test(sessionId) || sessionId.length > 256)
      return c.json(error("invalid_session_id"), 400);
    const turn = {
      sessionId,
      text: parts
        .flatMap((part) => part.text ?? [])
        .join("\n")
        .slice(0, 65_536),
      images: parts.flatMap((part) => part.image_url?.url ?? []),
      instructions: messages.find(({ role }) => role === "system")?.content,
      history: this.sessions.history(sessionId).map((row) => row.content),
    };
    if (!turn.text && turn.images.length === 0) return c.json(error("missing_message"), 400);
    this.turns.push(turn);

    if (stream) {
      c.header("x-hermes-session-id", sessionId);
      return streamSSE(c, (events) => this.#stream(events, turn));
    }
    const text = await this.#run(turn);
    if (text === undefined) return c.json(error("agent_incomplete"), 502);
    c.header("x-hermes-session-id", this.sessions.effectiveId(sessionId));
    const choice = { index: 0, message: { role: "assistant", content: text }, finish_reason: "stop" };
    return c.json({ object: "chat.completion", choices: [choice], usage: USAGE });
  }

  async #run(turn) {
    this.sessions.append(turn.sessionId, { role: "user", content: turn.text || "[screenshot]" });
    try {
      const content = await this.answer(turn);
      this.sessions.append(turn.sessionId, { role: "assistant", content });
      return content;
    } catch {
      return undefined;
    }
  }

  async #stream(events, turn) {
    const chunk = (delta, finish_reason = null, rest = {}) =>
      events.writeSSE({
        data: JSON.stringify({
          object: "chat.completion.chunk",
          choices: [{ index: 0, delta, finish_reason }],
          ...rest,
        }),
      });
    await chunk({ role: "assistant" });
    await events.write(": keepalive\n\n");
    await events.writeSSE({ event: "hermes.tool.progress", data: '{"tool":"memory","status":"running"}' });
    const text = await this.#run(turn);
    for (const content of text?.match(/\s*\S+|\s+/g) ?? []) await chunk({ content });
    await chunk({}, text === undefined ? "error" : "stop", { usage: USAGE });
    await events.writeSSE({ data: "[DONE]" });
  }
}
