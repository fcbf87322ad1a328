import { type Context, Hono } from "hono";
import * as z from "zod";
import { type Approval, ApprovalDecision, UNKNOWN_APPROVAL } from "../../../shared/calls/approval.ts";
import { allApprovals, fromHolder } from "../../../shared/calls/desks.ts";
import type { ApprovalDetail } from "../../../shared/calls/service.ts";
import { errorResponse } from "../../../shared/errors/error.ts";
import { type Result, refuse } from "../../../shared/errors/result.ts";
import { validate } from "../../../shared/errors/validate.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, desks, type Env, respond, type Section, settings } from "../context.ts";
import { page, refusalPage } from "../frame/page.tsx";
import { ApprovalCard, StateBadge } from "./card.tsx";

const ResolutionBody = z.strictObject({ resolution: z.enum(["ran", "not-run"]) });

const MISMATCH = refuse(
  "validation_failed",
  "decision_mismatch",
  "The decision names another approval or another owner.",
);

async function detailOf(env: Env, id: string): Promise<ApprovalDetail | undefined> {
  const details = await Promise.all(desks(env).map((desk) => desk.detail(envelope(id))));
  return details.find((detail) => detail !== null);
}

async function decide(env: Env, id: string, input: unknown): Promise<Result<Approval>> {
  const body = validate(ApprovalDecision, input);
  if (!body.ok) return body;
  const { decision, approval_id = id, owner_id = settings().owner.id } = body.value;
  if (approval_id !== id || owner_id !== settings().owner.id) return MISMATCH;
  return fromHolder(desks(env), (desk) => desk.decide(envelope({ approval_id, decision, via: "webui" })));
}

async function resolve(env: Env, id: string, input: unknown): Promise<Result<Approval>> {
  const body = validate(ResolutionBody, input);
  return body.ok ? fromHolder(desks(env), (desk) => desk.resolve(envelope({ id, ...body.value }))) : body;
}

async function listPage(c: Context<App>): Promise<Response> {
  const all = await allApprovals(desks(c.env));
  const needsOwner = ({ state }: Approval): boolean => state === "pending" || state === "unknown";
  const details = await Promise.all(
    all.filter(needsOwner).map(({ approval_id }) => detailOf(c.env, approval_id)),
  );
  return page(
    c,
    "Approvals",
    <>
      {details.length === 0 && <p class="card">Nothing is waiting for you.</p>}
      {details.map((detail) => detail && <ApprovalCard detail={detail} />)}
      {all
        .filter((approval) => !needsOwner(approval))
        .map(({ approval_id, state, workload_id, tool_id }) => (
          <p>
            <StateBadge state={state} />{" "}
            <a href={`/approvals/${approval_id}`}>
              {workload_id}: {tool_id}
            </a>
          </p>
        ))}
    </>,
  );
}

const routes = new Hono<App>()
  .get("/", listPage)
  .get("/approvals/:id", async (c) => {
    const detail = await detailOf(c.env, c.req.param("id"));
    if (!detail) return refusalPage(c, UNKNOWN_APPROVAL);
    if (detail.approval.state === "approved" || detail.approval.state === "running") c.header("refresh", "1");
    return page(c, "Request", <ApprovalCard detail={detail} />);
  })
  .get("/api/approvals", async (c) => c.json({ approvals: await allApprovals(desks(c.env)) }))
  .get("/api/approvals/:id", async (c) => {
    const detail = await detailOf(c.env, c.req.param("id"));
    return detail ? Response.json(detail) : errorResponse(UNKNOWN_APPROVAL);
  });

for (const [action, act] of [
  ["decision", decide],
  ["resolution", resolve],
] as const) {
  routes.post(`/api/approvals/:id/${action}`, async (c) =>
    respond(await act(c.env, c.req.param("id"), await c.req.json().catch(() => undefined))),
  );
  routes.post(`/approvals/:id/${action}`, async (c) => {
    const done = await act(c.env, c.req.param("id"), await c.req.parseBody());
    return done.ok ? c.redirect(`/approvals/${done.value.approval_id}`, 303) : refusalPage(c, done);
  });
}

export const approvals: Section = { routes, link: () => ({ href: "/", label: "Approvals" }) };
