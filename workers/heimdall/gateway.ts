import { type Handler, Hono } from "hono";
import type { HeimdallSettings } from "../../shared/calls/settings.ts";
import { errorResponse, NOT_FOUND } from "../../shared/errors/error.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { INTERNAL_ERROR, refuse } from "../../shared/errors/result.ts";
import { FloodCounter } from "../../shared/platform/flood-counter.ts";
import { builtSettings, isEnabled } from "../../shared/platform/settings.ts";
import { type Authenticated, authenticate } from "./authenticate.ts";
import { type Env, ledgerOf } from "./env.ts";
import { callTool, listTools } from "./http.ts";
import { serveMcp } from "./mcp.ts";

const DISABLED = refuse(
  "policy_denied",
  "capability_disabled",
  "This gateway is off until `workloads` is verified and enabled.",
);
const FROM_BROWSER = refuse("policy_denied", "foreign_origin", "Web pages may not call this gateway.");
const NO_ROUTE = refuse(
  "validation_failed",
  NOT_FOUND,
  "The routes are POST /mcp, GET /v1/tools and POST /v1/calls.",
);

type Serve = (env: Env, caller: Authenticated, request: Request) => Promise<Response>;

const strangers = new FloodCounter();

async function countStranger(env: Env): Promise<void> {
  const count = strangers.add("", Date.now());
  if (count > 0) await ledgerOf(env).countStrangers(count);
}

const LOOPBACK_ORIGIN = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** A page on a name that was rebound to this machine has our origin too, so only loopback names count. */
function isForeignPage({ headers, url }: Request): boolean {
  const origin = headers.get("origin");
  return origin !== null && (origin !== new URL(url).origin || !LOOPBACK_ORIGIN.test(origin));
}

/** With `signedOnly`, a token is not enough: for an address that others than this machine can reach. */
export function gateway(signedOnly: boolean): Hono<{ Bindings: Env }> {
  const guarded =
    (serve: Serve): Handler<{ Bindings: Env }> =>
    async ({ req, env }) => {
      const caller = await authenticate(req.raw, env, req.path, signedOnly);
      if (!caller.ok) {
        if (caller.code === "authentication_failed") await countStranger(env);
        return errorResponse(caller);
      }
      if (isForeignPage(req.raw)) return errorResponse(FROM_BROWSER);
      if (!isEnabled(builtSettings<HeimdallSettings>(), "workloads")) return errorResponse(DISABLED);
      return serve(env, caller.value, req.raw);
    };

  return new Hono<{ Bindings: Env }>()
    .all("/mcp", guarded(serveMcp))
    .get("/v1/tools", guarded(listTools))
    .post("/v1/calls", guarded(callTool))
    .notFound(() => errorResponse(NO_ROUTE))
    .onError((error) => {
      logFailure("A request", error);
      return errorResponse(INTERNAL_ERROR);
    });
}
