import { Hono } from "hono";
import { SIGNAL_WEBHOOK_KEY } from "../../shared/channels/settings.ts";
import { readSignalEvent } from "../../shared/channels/signal-event.ts";
import { refuse } from "../../shared/errors/result.ts";
import { type App, countRefusal, inboxOf, isSecret, settings } from "./env.ts";
import { readJson, refusalResponse } from "./http.ts";

const MAX_EVENT_BYTES = 1_000_000;

const WRONG_ADDRESS = refuse("authentication_failed", "wrong_key", "This is not the webhook's address.");

/** The sender can set no header, so the secret is in the path. A stranger's message gets the same 200 as the owner's. */
export const signal = new Hono<App>().post("/signal/:secret", async ({ req, env }) => {
  const account = settings().signal?.account;
  if (!account || !isSecret(env, SIGNAL_WEBHOOK_KEY, req.param("secret"))) {
    await countRefusal(env, "signal", WRONG_ADDRESS.reason);
    return refusalResponse(WRONG_ADDRESS);
  }
  const body = await readJson(req.raw, MAX_EVENT_BYTES);
  if (!body.ok) return refusalResponse(body);
  const event = readSignalEvent(body.value, account);
  if (event.kind === "message") await inboxOf(env).receive(event.message);
  if (event.kind === "refused") await countRefusal(env, "signal", event.reason);
  return Response.json({});
});
