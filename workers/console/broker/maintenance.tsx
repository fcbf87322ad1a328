import { Hono } from "hono";
import type { FC } from "hono/jsx";
import { isOpen, type MaintenanceSession } from "../../../shared/broker/maintenance/session.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { reveal } from "../../../shared/text/reveal.ts";
import { type App, respond } from "../context.ts";
import { Diff } from "../frame/diff.tsx";
import { livePage, refusalPage } from "../frame/page.tsx";
import { Moment } from "../frame/words.tsx";
import { deskOf } from "./desk.ts";

const STATES: Record<MaintenanceSession["state"], { label: string; tone: string }> = {
  pending: { label: "Proposed", tone: "muted" },
  active: { label: "Active", tone: "warn" },
  completed: { label: "Completed", tone: "good" },
  revoked: { label: "Revoked", tone: "muted" },
  failed: { label: "Failed", tone: "bad" },
  rejected: { label: "Rejected", tone: "muted" },
};

const Card: FC<{ session: MaintenanceSession }> = ({ session }) => {
  const { session_id, state, scope, used, limits, pull_request, deployment } = session;
  const facts = {
    Purpose: reveal(session.purpose),
    Branch: scope.branches[0],
    Paths: scope.paths.join(", "),
    Actions: scope.actions.join(", "),
    "Logs of": scope.services.join(", "),
    Used: `${used.actions} of ${limits.maximum_actions} actions, ${used.worker_runs} of ${limits.maximum_worker_runs} commits`,
    Expires: isOpen(session) && <Moment at={session.expires_at} />,
    "Ended by": session.ended_by,
    "Pull request": pull_request?.url,
    "Merged as": session.merged_commit,
    Deployment: deployment && <a href={`/updates/${deployment}`}>{deployment}</a>,
    "Scope digest": session.scope_digest,
  };
  return (
    <article class="card" id={session_id}>
      <span class={`badge ${STATES[state].tone}`}>{STATES[state].label}</span>
      <h2>
        <a href={`/maintenance/${session_id}`}>
          {session.requested_by} in {scope.repositories[0]}
        </a>
      </h2>
      <dl>
        {Object.entries(facts).map(
          ([label, value]) =>
            value && (
              <>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </>
            ),
        )}
      </dl>
      {(isOpen(session) || (state === "completed" && pull_request && !deployment)) && (
        <form method="post" action={`/maintenance/${session_id}/revocation`} class="actions">
          <button type="submit">{state === "pending" ? "Reject" : "Revoke"}</button>
        </form>
      )}
    </article>
  );
};

export const maintenanceRoutes = new Hono<App>()
  .get("/api/maintenance", async (c) =>
    Response.json({ sessions: await deskOf(c.env).sessions(envelope(null)) }),
  )
  .post("/api/maintenance/:id/revocation", async (c) =>
    respond(await deskOf(c.env).revoke(envelope(c.req.param("id")))),
  )
  .post("/maintenance/:id/revocation", async (c) => {
    const done = await deskOf(c.env).revoke(envelope(c.req.param("id")));
    return done.ok ? c.redirect(`/maintenance/${done.value.session_id}`, 303) : refusalPage(c, done);
  })
  .get("/maintenance", async (c) => {
    const sessions = await deskOf(c.env).sessions(envelope(null));
    const content = (
      <>
        {!sessions.some(({ state }) => state === "active") && (
          <p class="card">No session is active. Agents can only diagnose.</p>
        )}
        {sessions.map((session) => (
          <Card session={session} />
        ))}
      </>
    );
    return livePage(c, sessions, () => ({ title: "Maintenance", content }));
  })
  .get("/maintenance/:id", async (c) => {
    const detail = await deskOf(c.env).session(envelope(c.req.param("id")));
    if (!detail.ok) return refusalPage(c, detail);
    const content = (
      <>
        <Card session={detail.value.session} />
        {detail.value.changes.map(
          ({ path, patch }) =>
            patch && (
              <section>
                <h2>{path}</h2>
                <Diff patch={patch} />
              </section>
            ),
        )}
      </>
    );
    return livePage(c, detail.value.session, () => ({ title: "Maintenance session", content }));
  });
