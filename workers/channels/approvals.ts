import { Hono } from "hono";
import { allApprovals, decideInBrowser, deskOf } from "../../shared/calls/desks.ts";
import type { ChannelDeskService } from "../../shared/calls/service.ts";
import { LOCKED } from "../../shared/calls/stops.ts";
import { refuse } from "../../shared/errors/result.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { authenticateBrowser } from "./authenticate.ts";
import { type App, type Env, settings } from "./env.ts";
import { readJson, refusalResponse } from "./http.ts";

const MAX_DECISION_BYTES = 10_000;

const UNSIGNED = refuse(
  "policy_denied",
  "unsigned_identity",
  "A chat key cannot see or decide approvals. That takes the owner's signed user header.",
);

function desks(env: Env): ChannelDeskService[] {
  return settings().workloads.map((workload) => deskOf(env, workload));
}

/** For a WebUI that shows approvals itself. */
export const approvals = new Hono<App>()
  .use("/v1/approvals/*", async ({ req, env }, next) => {
    const proof = await authenticateBrowser(env, req.raw);
    if (!proof.ok) return refusalResponse(proof);
    if (proof.value !== "signed") return refusalResponse(UNSIGNED);
    return (await env.LOCK.isLocked(envelope(null))) ? refusalResponse(LOCKED) : next();
  })
  .get("/v1/approvals", async ({ env }) => Response.json({ approvals: await allApprovals(desks(env)) }))
  .post("/v1/approvals/:id/decision", async ({ req, env }) => {
    const json = await readJson(req.raw, MAX_DECISION_BYTES);
    const decided = json.ok
      ? await decideInBrowser(desks(env), settings().owner.id, req.param("id"), json.value)
      : json;
    return decided.ok ? Response.json(decided.value) : refusalResponse(decided);
  });
