import { type Handler, Hono } from "hono";
import { MODEL } from "./answer.ts";
import { channelOfKey, checkKey } from "./authenticate.ts";
import type { App } from "./env.ts";
import { refusalResponse } from "./http.ts";

const HEALTH = { status: "ok", platform: "pantheon" };

/** Hermes' runs and their approval cards are not offered: its approvals are not ours. */
const CAPABILITIES = {
  object: "hermes.api_server.capabilities",
  platform: "pantheon",
  model: MODEL,
  auth: { type: "bearer", required: true },
  features: {
    chat_completions: true,
    chat_completions_streaming: true,
    run_submission: false,
    approval_events: false,
    run_approval_response: false,
  },
};

function withAnyKey(body: object): Handler<App> {
  return async ({ req, env }) => {
    const key = await checkKey(env, req.raw, channelOfKey(env, req.raw) ?? "webui");
    return key.ok ? Response.json(body) : refusalResponse(key);
  };
}

/** What chat apps ask before they talk. */
export const discovery = new Hono<App>()
  .get("/health", () => Response.json(HEALTH))
  .get("/v1/health", () => Response.json(HEALTH))
  .get("/health/detailed", withAnyKey({ ...HEALTH, gateway_state: "running" }))
  .get("/v1/capabilities", withAnyKey(CAPABILITIES))
  .get(
    "/v1/models",
    withAnyKey({ object: "list", data: [{ id: MODEL, object: "model", created: 0, owned_by: "pantheon" }] }),
  );
