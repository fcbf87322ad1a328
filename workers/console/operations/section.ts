import { Hono } from "hono";
import { deskOf } from "../../../shared/calls/desks.ts";
import type { ConsoleDeskService, Stops } from "../../../shared/calls/service.ts";
import { KeyRequestBody } from "../../../shared/console/api.ts";
import { errorResponse, NOT_FOUND } from "../../../shared/errors/error.ts";
import { refuse } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, desks, jsonBody, NO_WORKLOAD, respond, type Section, settings } from "../context.ts";
import { operatorOnly } from "../login.tsx";
import { healthOf, probeAll } from "./health.ts";
import { flushAudit } from "./stewards.ts";
import { setStops } from "./stops.ts";

const NO_KEY = refuse("validation_failed", NOT_FOUND, "There is no key with that id.");
const OWNER_STOPS: Record<string, Partial<Stops>> = {
  pause: { paused: true },
  resume: { paused: false },
  lock: { locked: true },
};
const OPERATOR_STOPS: Record<string, Partial<Stops>> = {
  unlock: { locked: false },
  hold: { held: true },
  release: { held: false },
};

const routes = new Hono<App>()
  .get("/api/health", async (c) => Response.json(await healthOf(c.env)))
  .get("/api/probes", async (c) => Response.json({ probes: await probeAll(c.env) }))
  .post("/api/wake", operatorOnly, async (c) => {
    await flushAudit(c.env);
    return Response.json(null);
  })
  .post("/api/login-link", operatorOnly, async (c) => {
    const code = await c.env.LOGINS.newLink(envelope(null));
    return c.json({ url: new URL(`/login?code=${code}`, c.req.url).href });
  })
  .get("/api/keys", operatorOnly, async (c) => {
    const keys = await Promise.all(desks(c.env).map((desk) => desk.keys(envelope(null))));
    return Response.json({ keys: keys.flat() });
  })
  .post("/api/keys", operatorOnly, async (c) => {
    const body = await jsonBody(c, KeyRequestBody);
    if (!body.ok) return errorResponse(body);
    const { workload, ...request } = body.value;
    if (!settings().workloads.includes(workload)) return errorResponse(NO_WORKLOAD);
    return respond(await deskOf<ConsoleDeskService>(c.env, workload).issueKey(envelope(request)));
  })
  .post("/api/keys/:id/revocation", operatorOnly, async (c) => {
    const revoked = await Promise.all(
      desks(c.env).map((desk) => desk.revokeKey(envelope(c.req.param("id")))),
    );
    return revoked.includes(true) ? Response.json(null) : errorResponse(NO_KEY);
  });

for (const [name, change] of Object.entries(OWNER_STOPS)) {
  routes.post(`/api/${name}`, async (c) => respond(await setStops(c.env, change)));
}
for (const [name, change] of Object.entries(OPERATOR_STOPS)) {
  routes.post(`/api/${name}`, operatorOnly, async (c) => respond(await setStops(c.env, change)));
}

export const operations: Section = { routes };
