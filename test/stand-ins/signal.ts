import { Hono } from "hono";
import { until } from "../../cli/gates/until.ts";
import { HonoServer } from "./hono-server.ts";

export const ACCOUNT = "+15550100000";
export const OWNER_UUID = "11111111-2222-4333-8444-555555555555";

/**
 * signal-cli-rest-api in json-rpc mode, with the owner's phone behind it.
 * Spread `manifest()` into a test's manifest, and wait for a message with `message(pattern)`.
 */
export class SignalStandIn extends HonoServer {
  /** The bodies of the `/v2/send` requests that were delivered. */
  sent = [];
  /** Bytes by attachment id. */
  attachments = new Map();
  /** 0.100 answers a send with an "object", and later versions with an "array". */
  replyShape = "object";
  /** What the next sends meet: 400, 429, or "recipient" for a 201 that names a failed recipient. */
  failures = [];
  mode = "json-rpc";
  accounts = [ACCOUNT];
  /** Where `receive` posts: `stack.stack.local.channels.signal_webhook`. */
  webhook;
  #clock = Date.now();
  /** The real one reads replies to sends in the loop that waits for the webhook. */
  #webhookCall = Promise.resolve();

  get texts() {
    return this.sent.map(({ message }) => message);
  }

  manifest(signal = {}) {
    return {
      owner: { id: "ada", signal: OWNER_UUID },
      signal: { url: this.url, account: ACCOUNT, approvals: true, ...signal },
    };
  }

  /** Waits for a message, from the `since`th on, that holds this text or matches this expression. */
  message(pattern, since = 0) {
    const matches = (text) => (typeof pattern === "string" ? text.includes(pattern) : pattern.test(text));
    return until(() => this.texts.slice(since).find(matches), 60_000);
  }

  /** The notification of a direct message from the owner, with parts of it replaced. */
  event(message, { data = {}, envelope = {}, params = {} } = {}) {
    const timestamp = ++this.#clock;
    const from = {
      source: "+15550100001",
      sourceNumber: "+15550100001",
      sourceUuid: OWNER_UUID,
      sourceName: "Ada",
    };
    const dataMessage = { timestamp, message, expiresInSeconds: 0, viewOnce: false, ...data };
    return {
      jsonrpc: "2.0",
      method: "receive",
      params: {
        account: ACCOUNT,
        envelope: { ...from, sourceDevice: 1, timestamp, dataMessage, ...envelope },
        ...params,
      },
    };
  }

  /** Posts a notification once, with no signature and no retry, and gives the status. */
  receive(event) {
    const post = async () => {
      const headers = { "content-type": "application/json" };
      const response = await fetch(this.webhook, { method: "POST", headers, body: JSON.stringify(event) });
      await response.arrayBuffer();
      return response.status;
    };
    const status = this.#webhookCall.then(post);
    this.#webhookCall = status.catch(() => {});
    return status;
  }

  say(message, parts) {
    return this.receive(this.event(message, parts));
  }

  app() {
    return new Hono()
      .get("/v1/about", (c) => c.json({ versions: ["v1", "v2"], mode: this.mode, version: "0.100" }))
      .get("/v1/accounts", (c) => c.json(this.accounts))
      .get("/v1/attachments/:id", (c) => {
        const bytes = this.attachments.get(c.req.param("id"));
        return bytes ? c.body(bytes) : c.json({ error: "No attachment with that name found" }, 404);
      })
      .post("/v2/send", (c) => this.#send(c));
  }

  async #send(c) {
    const body = await c.req.json();
    await this.#webhookCall;
    const failure = this.accounts.includes(body.number) && body.message ? this.failures.shift() : 400;
    const receipt = { timestamp: String(++this.#clock) };
    if (failure === 400) return c.json({ error: "Failed to send message" }, 400);
    if (failure === 429)
      return c.json({ error: "Rate limit", challenge_tokens: ["t"], account: body.number }, 429);
    if (failure === "recipient") {
      const recipients = [{ number: null, uuid: body.recipients[0], reason: "NETWORK_FAILURE" }];
      return c.json([{ ...receipt, errors: { recipients } }], 201);
    }
    this.sent.push(body);
    return c.json(this.replyShape === "array" ? [receipt] : receipt, 201);
  }
}
