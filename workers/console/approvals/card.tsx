import type { Child, FC } from "hono/jsx";
import type { Approval } from "../../../shared/calls/approval.ts";
import type { CallState } from "../../../shared/calls/call.ts";
import { Ago, roughly } from "../frame/words.tsx";

const STATES: Record<CallState, { label: string; tone: string }> = {
  pending: { label: "Waiting for you", tone: "warn" },
  approved: { label: "Approved", tone: "good" },
  running: { label: "Running", tone: "good" },
  succeeded: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  unknown: { label: "Outcome unknown", tone: "bad" },
  denied: { label: "Denied", tone: "muted" },
  expired: { label: "Expired", tone: "muted" },
  cancelled: { label: "Cancelled", tone: "muted" },
};

export const StateBadge: FC<{ state: CallState }> = ({ state }) => (
  <span class={`badge ${STATES[state].tone}`} data-state>
    {STATES[state].label}
  </span>
);

export function pathOf({ approval_id }: Approval): string {
  return `/approvals/${approval_id}`;
}

/** Approve is offered only below the whole action. Where that is not shown, a link leads to it. */
const Choices: FC<{ approval: Approval; isWhole: boolean }> = ({ approval, isWhole }) => {
  const describedBy = `title-${approval.approval_id}`;
  const button = (name: string, value: string, label: string, tone?: string) => (
    <button type="submit" name={name} value={value} class={tone} aria-describedby={describedBy}>
      {label}
    </button>
  );
  const review = (
    <a class="button primary" href={pathOf(approval)} aria-describedby={describedBy}>
      Read in full
    </a>
  );
  if (approval.state === "unknown") {
    return (
      <form method="post" action={`${pathOf(approval)}/resolution`}>
        <p>
          It was sent, and no answer came. Check by hand whether it happened. Neither answer sends anything.
        </p>
        <div class="actions">
          {isWhole
            ? [button("resolution", "not-run", "It did not run"), button("resolution", "ran", "It ran")]
            : review}
        </div>
      </form>
    );
  }
  if (approval.state !== "pending") return null;
  const approve = approval.allowed_interfaces.includes("webui") ? (
    button("decision", "approve_once", "Approve", "primary")
  ) : (
    <span class="muted">
      To approve, send <code>/approve {approval.short_id}</code> from Signal.
    </span>
  );
  return (
    <form method="post" action={`${pathOf(approval)}/decision`} class="actions">
      {button("decision", "deny", "Deny")}
      {isWhole ? approve : review}
    </form>
  );
};

interface CardProps {
  id: string;
  approval: Approval;
  /** Whether the children hold every argument in full. */
  isWhole: boolean;
  children: Child;
}

/** Who asks, for what, for how long, and the owner's choices. */
export const ApprovalCard: FC<CardProps> = ({ id, approval, isWhole, children }) => {
  const { approval_id, short_id, state, risk, workload_id, tool_id } = approval;
  return (
    <article id={id} class="card request" aria-labelledby={`title-${approval_id}`}>
      <p class="standing">
        <span role="status">
          <StateBadge state={state} />
        </span>
        <span class="muted" data-clock>
          {state === "pending" ? (
            `${roughly(Date.parse(approval.expires_at) - Date.now())} left`
          ) : (
            <Ago at={approval.decided_at ?? approval.created_at} />
          )}
        </span>
      </p>
      <h2 id={`title-${approval_id}`}>
        {workload_id} <span>{state === "pending" ? "asks" : "asked"} to run</span> {tool_id}
      </h2>
      <p class="facts">
        <span class={risk === "high" ? "bad" : undefined}>
          {risk === "read" ? "Read only" : `${risk} risk`}
        </span>
        <span>via {approval.connector_reference}</span>
        <a href={pathOf(approval)}>{short_id || "Details"}</a>
      </p>
      {children}
      <Choices approval={approval} isWhole={isWhole} />
    </article>
  );
};
