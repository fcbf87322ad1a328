import { Hono } from "hono";
import * as z from "zod";
import type { Approval } from "../../../shared/calls/approval.ts";
import { decideInBrowser, fromHolder } from "../../../shared/calls/desks.ts";
import type { Result } from "../../../shared/errors/result.ts";
import { validate } from "../../../shared/errors/validate.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, desks, type Env, respond, type Section, settings } from "../context.ts";
import { refusalPage } from "../frame/page.tsx";
import { pathOf } from "./card.tsx";
import { detailOf, listApprovals } from "./desks.ts";
import { requestPage } from "./request-page.tsx";

const ResolutionBody = z.strictObject({ resolution: z.enum(["ran", "not-run"]) });

function decide(env: Env, id: string, input: unknown): Promise<Result<Approval>> {
  return decideInBrowser(desks(env), settings().owner.id, id, input);
}

async function resolve(env: Env, id: string, input: unknown): Promise<Result<Approval>> {
  const body = validate(ResolutionBody, input);
  return body.ok ? fromHolder(desks(env), (desk) => desk.resolve(envelope({ id, ...body.value }))) : body;
}

const routes = new Hono<App>()
  .get("/approvals", (c) => c.redirect("/"))
  .get("/approvals/:id", (c) => requestPage(c, c.req.param("id")))
  .get("/api/approvals", async (c) => {
    const { answers, silent } = await listApprovals(c.env);
    return c.json({ approvals: answers, unreachable: silent.length > 0 ? silent : undefined });
  })
  .get("/api/approvals/:id", async (c) => respond(await detailOf(c.env, c.req.param("id"))));

for (const [action, act] of [
  ["decision", decide],
  ["resolution", resolve],
] as const) {
  routes.post(`/api/approvals/:id/${action}`, async (c) =>
    respond(await act(c.env, c.req.param("id"), await c.req.json().catch(() => undefined))),
  );
  routes.post(`/approvals/:id/${action}`, async (c) => {
    const done = await act(c.env, c.req.param("id"), await c.req.parseBody());
    return done.ok ? c.redirect(pathOf(done.value), 303) : refusalPage(c, done);
  });
}

export const approvals: Section = { routes };
