import type { FC } from "hono/jsx";
import type { CapabilityName } from "../../../shared/gates/capabilities.ts";
import {
  DEFERRAL_REASONS,
  type Deferral,
  GAP_REASONS,
  type Gap,
} from "../../../shared/transcripts/deferral.ts";
import type { Run, RunState } from "../../../shared/transcripts/schedule.ts";
import { TRANSCRIPTS_OFF, type TranscriptStatus } from "../../../shared/transcripts/service.ts";
import { RUN_KINDS } from "../../../shared/transcripts/settings.ts";

import { Ago, Moment } from "../frame/words.tsx";

const RUNS_SHOWN = 24;
const TONES: Partial<Record<RunState, string>> = { completed: "good", failed: "bad", unknown: "warn" };

export interface OverviewProps {
  status: TranscriptStatus & { runs: Run[] };
  capabilities: CapabilityName[];
}

const DeferredWindow: FC<{ deferral: Deferral }> = ({ deferral }) => {
  const { deferral_id, reason, source_class, session_id, message, message_count } = deferral;
  return (
    <article class="card" id={deferral_id}>
      <h3>{DEFERRAL_REASONS[reason]}</h3>
      <dl>
        <dt>Conversation</dt>
        <dd>
          {source_class}, Hermes session <code>{session_id}</code>
        </dd>
        <dt>Messages held back</dt>
        <dd>{message_count}</dd>
        {message && (
          <>
            <dt>Offending message</dt>
            <dd>
              {message.role === "user" ? "Yours" : "The assistant's"}, at <Moment at={message.occurred_at} />
            </dd>
          </>
        )}
      </dl>
      <form method="post" action={`/transcripts/deferred/${deferral_id}/drop`} class="actions">
        <button type="submit" name="what" value="window">
          Drop the whole window
        </button>
        {message && (
          <button type="submit" name="what" value="message" class="primary">
            Drop that message
          </button>
        )}
      </form>
    </article>
  );
};

const Gaps: FC<{ gaps: Gap[] }> = ({ gaps }) => (
  <>
    <h2>Gaps</h2>
    <ul class="rows">
      {gaps.map(({ reason, session_id, before_position, recorded_at }) => (
        <li>
          <div>
            <strong>
              {session_id}, before message {before_position}
            </strong>
            <small>
              {GAP_REASONS[reason]} <Ago at={recorded_at} />
            </small>
          </div>
        </li>
      ))}
    </ul>
  </>
);

const Runs: FC<{ runs: Run[] }> = ({ runs }) => (
  <>
    <h2>Muninn's runs</h2>
    <form method="post" action="/transcripts/runs" class="actions">
      {RUN_KINDS.map((kind) => (
        <button type="submit" name="kind" value={kind}>
          Start the {kind} run
        </button>
      ))}
    </form>
    <ul class="rows">
      {runs.slice(0, RUNS_SHOWN).map(({ kind, state, queued_at, problems }) => (
        <li>
          <div>
            <strong>{kind === "hourly" ? "Hourly" : "Nightly"}</strong>
            <span class={`badge ${TONES[state] ?? ""}`}>{state}</span>
            <small>
              <Moment at={queued_at} /> {problems.join(" ")}
            </small>
          </div>
        </li>
      ))}
    </ul>
  </>
);

export const Overview: FC<OverviewProps> = ({ status, capabilities }) => {
  const { checkpoint, backlog, lease, last_pass, deferred, gaps, runs } = status;
  return (
    <>
      <section class="card">
        <dl>
          <dt>Turned into drafts</dt>
          <dd>{checkpoint.committed_sequence}</dd>
          <dt>Waiting for Muninn</dt>
          <dd>
            {backlog}
            {lease && (
              <>
                , of which {lease.workload} has leased one until <Moment at={lease.expires_at} />
              </>
            )}
          </dd>
          <dt>Last pass</dt>
          <dd>
            {last_pass ? (
              <>
                <Ago at={last_pass.ended_at} />:{" "}
                {last_pass.error ?? `${last_pass.published} published, ${last_pass.waiting} waiting`}
              </>
            ) : (
              "None yet"
            )}
          </dd>
        </dl>
        {capabilities.includes("transcripts") ? (
          <form method="post" action="/transcripts/export" class="actions">
            <button type="submit">Export now</button>
          </form>
        ) : (
          <p class="muted">{TRANSCRIPTS_OFF.message}</p>
        )}
      </section>
      <h2>Deferred</h2>
      {deferred.length === 0 && <p class="muted">No window is held back.</p>}
      {deferred.map((deferral) => (
        <DeferredWindow deferral={deferral} />
      ))}
      {gaps.length > 0 && <Gaps gaps={gaps} />}
      {capabilities.includes("muninn-schedules") && <Runs runs={runs} />}
    </>
  );
};
