import { type Context, Hono } from "hono";
import * as z from "zod";
import { deskOf } from "../../../shared/calls/desks.ts";
import type { ConsoleDeskService } from "../../../shared/calls/service.ts";
import type { Result } from "../../../shared/errors/result.ts";
import { validate } from "../../../shared/errors/validate.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { ToolChange, ToolReport } from "../../../shared/tools/review.ts";
import { type App, desks, type Env, NO_WORKLOAD, respond, type Section, settings } from "../context.ts";
import { page, refusalPage } from "../frame/page.tsx";
import { anchorOf, ChangeCard, ToolList } from "./views.tsx";

const AcceptanceBody = z.strictObject({ workload: z.string(), tool: z.string(), hash: z.string() });

async function allChanges(env: Env): Promise<ToolChange[]> {
  return (await Promise.all(desks(env).map((desk) => desk.toolChanges(envelope(null))))).flat();
}

/** The report asks the upstreams, so the changes are read after it. */
async function review(env: Env): Promise<{ tools: ToolReport[]; changes: ToolChange[] }> {
  const reports = await Promise.all(desks(env).map((desk) => desk.toolReport(envelope(null))));
  return { tools: reports.flat(), changes: await allChanges(env) };
}

async function accept(env: Env, input: unknown): Promise<Result> {
  const body = validate(AcceptanceBody, input);
  if (!body.ok) return body;
  const { workload, ...acceptance } = body.value;
  if (!settings().workloads.includes(workload)) return NO_WORKLOAD;
  return deskOf<ConsoleDeskService>(env, workload).acceptTool(envelope(acceptance));
}

/** Not live: a form must keep naming the change that the owner read. */
async function toolsPage(c: Context<App>): Promise<Response> {
  const { tools, changes } = await review(c.env);
  return page(
    c,
    "Tools",
    <>
      {changes.map((change) => (
        <ChangeCard change={change} />
      ))}
      {settings().workloads.map((workload) => (
        <ToolList workload={workload} tools={tools.filter((tool) => tool.workload === workload)} />
      ))}
    </>,
  );
}

const routes = new Hono<App>()
  .get("/tools", toolsPage)
  .post("/tools/acceptance", async (c) => {
    const done = await accept(c.env, await c.req.parseBody());
    return done.ok ? c.redirect("/tools", 303) : refusalPage(c, done);
  })
  .get("/api/tools", async (c) => Response.json(await review(c.env)))
  .post("/api/tools/acceptance", async (c) =>
    respond(await accept(c.env, await c.req.json().catch(() => undefined))),
  );

export const tools: Section = {
  routes,
  link: () => ({ href: "/tools", label: "Tools" }),
  attention: async (env) =>
    (await allChanges(env)).map((change) => ({
      kind: "Changed tool",
      title: `${change.workload}: ${change.tool}`,
      detail: `${change.connector} changed its definition. It is withheld until you accept that.`,
      href: `/tools#${anchorOf(change)}`,
    })),
};
