import { Hono } from "hono";
import type { FC } from "hono/jsx";
import type { ProposalDetail, UpdatesOverview } from "../../../shared/broker/service.ts";
import type { HealthCheck } from "../../../shared/broker/updates/health.ts";
import { titleOf, type UpdateProposal } from "../../../shared/broker/updates/proposal.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, respond, settings } from "../context.ts";
import { Diff } from "../frame/diff.tsx";
import { livePage, refusalPage } from "../frame/page.tsx";
import { Text } from "../frame/text.tsx";
import { Ago, Moment } from "../frame/words.tsx";
import { configuredIn, deskOf } from "./desk.ts";

const STATES: Record<UpdateProposal["state"], { label: string; tone: string }> = {
  "awaiting-approval": { label: "Proposed", tone: "muted" },
  superseded: { label: "Superseded", tone: "muted" },
  deploying: { label: "Deploying", tone: "warn" },
  "rolling-back": { label: "Rolling back", tone: "warn" },
  succeeded: { label: "Done, and healthy", tone: "good" },
  "rolled-back": { label: "Rolled back, and healthy", tone: "warn" },
  failed: { label: "Failed", tone: "bad" },
  "needs-owner": { label: "Stopped", tone: "bad" },
};

export function waitsForOwner({ state, acknowledged }: UpdateProposal): boolean {
  return state === "needs-owner" && !acknowledged;
}

const Outcome: FC<{ passed: boolean }> = ({ passed }) => (
  <span class={`badge ${passed ? "good" : "bad"}`}>{passed ? "Passed" : "Failed"}</span>
);

const Evidence: FC<{ title: string; checks?: HealthCheck[] }> = ({ title, checks }) =>
  checks ? (
    <section class="card">
      <h2>{title}</h2>
      <ul>
        {checks.map(({ name, passed, detail }) => (
          <li>
            <Outcome passed={passed} /> {name}: {detail}
          </li>
        ))}
      </ul>
    </section>
  ) : null;

const Progress: FC<{ proposal: UpdateProposal }> = ({ proposal: { steps, remaining_steps } }) =>
  steps.length + remaining_steps.length > 0 ? (
    <section class="card">
      <h2>Steps</h2>
      <ol>
        {steps.map(({ step, passed, at, detail }) => (
          <li>
            <Outcome passed={passed} /> {step}{" "}
            <span class="muted">
              <Moment at={at} /> {detail}
            </span>
          </li>
        ))}
        {remaining_steps.map((step, place) => (
          <li>
            <span class={`badge ${place === 0 ? "warn" : "muted"}`}>
              {place === 0 ? "Under way" : "To come"}
            </span>{" "}
            {step}
          </li>
        ))}
      </ol>
    </section>
  ) : null;

const Card: FC<{ proposal: UpdateProposal }> = ({ proposal }) => (
  <article class="card" id={proposal.proposal_id}>
    <span class={`badge ${STATES[proposal.state].tone}`}>{STATES[proposal.state].label}</span>
    <h2>
      <a href={`/updates/${proposal.proposal_id}`}>{titleOf(proposal)}</a>
    </h2>
    <p class="muted">
      {[proposal.source, ...proposal.remaining_steps.slice(0, 1)].join(" · ")} ·{" "}
      <Ago at={proposal.changed_at} />
    </p>
    {proposal.problem && <p>{proposal.problem}</p>}
    {waitsForOwner(proposal) && (
      <form method="post" action={`/updates/${proposal.proposal_id}/acknowledgement`}>
        <p>
          Pantheon leaves {proposal.component} alone until you have seen to it in Komodo. This button deploys
          nothing.
        </p>
        <div class="actions">
          <button type="submit">I have seen to it</button>
        </div>
      </form>
    )}
  </article>
);

const Overview: FC<UpdatesOverview> = ({ proposals, moved_pins }) => (
  <>
    {configuredIn(settings())?.maintenance && (
      <p>
        <a href="/maintenance">Maintenance sessions</a>
      </p>
    )}
    {Object.entries(moved_pins).map(([component, pin]) => (
      <p class="card">
        An update moved {component} to <code>{pin}</code>. <code>pantheon verify</code> writes that into the
        manifest.
      </p>
    ))}
    {proposals.length === 0 && (
      <p class="card">Nothing has been proposed. Ask your assistant to check for an update.</p>
    )}
    {proposals.map((proposal) => (
      <Card proposal={proposal} />
    ))}
  </>
);

const Detail: FC<ProposalDetail> = ({ proposal, notes }) => (
  <>
    <Card proposal={proposal} />
    <section class="card">
      <h2>What an approval binds</h2>
      <dl>
        <dt>Digest</dt>
        <dd>{proposal.digest ?? "None: it is pinned by a tag"}</dd>
        <dt>Recovery point</dt>
        <dd>{proposal.recovery_point}</dd>
        <dt>Health suite</dt>
        <dd>{proposal.health_suite}</dd>
      </dl>
    </section>
    <Progress proposal={proposal} />
    <Evidence title="Health after the change" checks={proposal.health} />
    <Evidence title="Health after the rollback" checks={proposal.rollback_health} />
    {notes && (
      <details>
        <summary>
          {proposal.kind === "commit"
            ? "What the session changed"
            : "Release notes, in the publisher's words"}
        </summary>
        {proposal.kind === "commit" ? (
          <Diff patch={notes} />
        ) : (
          <pre>
            <Text value={notes.replaceAll("\r\n", "\n")} />
          </pre>
        )}
      </details>
    )}
  </>
);

function isUnderWay({ remaining_steps }: UpdateProposal): boolean {
  return remaining_steps.length > 0;
}

export const updateRoutes = new Hono<App>()
  .get("/api/updates", async (c) => Response.json(await deskOf(c.env).updates(envelope(null))))
  .get("/api/updates/pins", async (c) => Response.json(await deskOf(c.env).standingPins(envelope(null))))
  .get("/api/updates/:id", async (c) => respond(await deskOf(c.env).proposal(envelope(c.req.param("id")))))
  .post("/api/updates/:id/acknowledgement", async (c) =>
    respond(await deskOf(c.env).acknowledge(envelope(c.req.param("id")))),
  )
  .post("/updates/:id/acknowledgement", async (c) => {
    const done = await deskOf(c.env).acknowledge(envelope(c.req.param("id")));
    return done.ok ? c.redirect(`/updates/${done.value.proposal_id}`, 303) : refusalPage(c, done);
  })
  .get("/updates", async (c) => {
    const overview = await deskOf(c.env).updates(envelope(null));
    const isBusy = overview.proposals.some(isUnderWay);
    return livePage(c, overview, () => ({ title: "Updates", content: <Overview {...overview} />, isBusy }));
  })
  .get("/updates/:id", async (c) => {
    const detail = await deskOf(c.env).proposal(envelope(c.req.param("id")));
    if (!detail.ok) return refusalPage(c, detail);
    const { proposal } = detail.value;
    return livePage(c, proposal, () => ({
      title: "Update",
      content: <Detail {...detail.value} />,
      isBusy: isUnderWay(proposal),
    }));
  });
