import type { FC } from "hono/jsx";
import type { Approval } from "../../../shared/calls/approval.ts";
import type { CallState } from "../../../shared/calls/call.ts";
import type { ApprovalDetail } from "../../../shared/calls/service.ts";
import { fieldsOf, reveal } from "../../../shared/calls/summary.ts";
import { HOUR_MS, MINUTE_MS } from "../../../shared/platform/time.ts";

const STATES: Record<CallState, { label: string; tone: string }> = {
  pending: { label: "Waiting for you", tone: "warn" },
  approved: { label: "Approved, waiting to run", tone: "good" },
  running: { label: "Running", tone: "good" },
  succeeded: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  unknown: { label: "Outcome unknown", tone: "bad" },
  denied: { label: "Denied", tone: "muted" },
  expired: { label: "Expired", tone: "muted" },
  cancelled: { label: "Cancelled", tone: "muted" },
};

const MAX_RESULT_SHOWN = 4000;

function timeLeft({ expires_at }: Approval): string {
  const leftMs = Date.parse(expires_at) - Date.now();
  if (leftMs < MINUTE_MS) return "under a minute left";
  return leftMs < 2 * HOUR_MS
    ? `${Math.floor(leftMs / MINUTE_MS)} min left`
    : `${Math.floor(leftMs / HOUR_MS)} h left`;
}

export const StateBadge: FC<{ state: CallState }> = ({ state }) => (
  <span class={`badge ${STATES[state].tone}`}>{STATES[state].label}</span>
);

const Arguments: FC<{ json: string }> = ({ json }) => (
  <dl>
    {[...fieldsOf(JSON.parse(json))].map(([path, value]) => (
      <>
        <dt>{path}</dt>
        <dd>{reveal(typeof value === "string" && value !== "" ? value : JSON.stringify(value))}</dd>
      </>
    ))}
  </dl>
);

const Actions: FC<{ approval: Approval }> = ({ approval: { approval_id, state, allowed_interfaces } }) => {
  if (state === "unknown") {
    return (
      <form method="post" action={`/approvals/${approval_id}/resolution`}>
        <p>
          It was sent, and no answer came. Check by hand whether it happened. Neither button sends anything.
        </p>
        <div class="actions">
          <button type="submit" name="resolution" value="not-run">
            It did not run
          </button>
          <button type="submit" name="resolution" value="ran">
            It ran
          </button>
        </div>
      </form>
    );
  }
  if (state !== "pending") return null;
  return (
    <form method="post" action={`/approvals/${approval_id}/decision`} class="actions">
      <button type="submit" name="decision" value="deny">
        Deny
      </button>
      {allowed_interfaces.includes("webui") ? (
        <button type="submit" name="decision" value="approve_once" class="primary">
          Approve
        </button>
      ) : (
        <span class="muted">Approve this one from Signal.</span>
      )}
    </form>
  );
};

/** Who asks, for what, and every argument in full. */
export const ApprovalCard: FC<{ detail: ApprovalDetail }> = ({ detail }) => {
  const { approval, preview, result, message } = detail;
  return (
    <article class="card">
      <StateBadge state={approval.state} />{" "}
      <span class={`badge ${approval.risk === "high" ? "bad" : "muted"}`}>{approval.risk} risk</span>
      <h2>
        {approval.workload_id} asks to run {approval.tool_id}
      </h2>
      <p class="muted">
        {[approval.short_id, approval.connector_reference, approval.state === "pending" && timeLeft(approval)]
          .filter(Boolean)
          .join(" · ")}
      </p>
      {detail.sentence && <p>{reveal(detail.sentence)}</p>}
      {detail.arguments && <Arguments json={detail.arguments} />}
      {preview && <pre>{reveal(preview)}</pre>}
      {message && approval.state !== "unknown" && <p>{message}</p>}
      {result && (
        <details>
          <summary>
            Result
            {result.length > MAX_RESULT_SHOWN &&
              ` (the first ${MAX_RESULT_SHOWN} of ${result.length} characters)`}
          </summary>
          <pre>{reveal(result.slice(0, MAX_RESULT_SHOWN))}</pre>
        </details>
      )}
      <Actions approval={approval} />
    </article>
  );
};
