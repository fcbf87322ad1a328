import type { FC } from "hono/jsx";
import type { Trace } from "../../../shared/audit/history.ts";
import type { AuditRecord } from "../../../shared/audit/record.ts";
import { MINUTE_MS, SECOND_MS } from "../../../shared/platform/time.ts";
import { Text } from "../frame/text.tsx";
import { Moment, roughly } from "../frame/words.tsx";
import { inWords, standingOf } from "./status.tsx";

const INTERFACES: Record<string, string> = { webui: "in the console", signal: "on Signal" };

function headingOf(record: AuditRecord): string {
  const { event_type, status, workload_id, connector_reference } = record;
  const where = INTERFACES[record.interface ?? ""] ?? "";
  const headings: Record<string, string> = {
    "approval.requested": `${workload_id} asked for approval`,
    "approval.approved": `You approved it ${where}`,
    "approval.denied": `You denied it ${where}`,
    "approval.expired": "It expired",
    "approval.cancelled": "It was cancelled",
    "approval.decision_refused": `A decision ${where} was refused`,
    "tool.dispatched": `Sent to ${connector_reference}`,
    "tool.completed": status === "success" ? "It succeeded" : "It failed",
    "tool.outcome_unknown": "Its outcome is unknown",
    "tool.resolved": status === "success" ? "You confirmed that it ran" : "You confirmed that it did not run",
    "tool.repeated": `${workload_id} asked again, and nothing new was sent`,
    "tool.refused": "Refused. Nothing ran",
  };
  return headings[event_type] ?? inWords(event_type);
}

const FACTS = {
  tool_id: "Tool",
  workload_id: "Caller",
  decision: "Policy",
  downstream_identity: "Acting as",
  result_classification: "Classification",
  reason: "Reason",
  count: "Count",
} as const;

/** What this record says that the one before did not. An owner's decision is already in the heading. */
function newsOf(record: AuditRecord, previous: AuditRecord | undefined): string {
  return (Object.keys(FACTS) as (keyof typeof FACTS)[])
    .filter((field) => record[field] !== undefined && record[field] !== previous?.[field])
    .filter((field) => field !== "decision" || record.subject_id !== previous?.subject_id)
    .map(
      (field) =>
        `${FACTS[field]}: ${field === "decision" || field === "reason" ? record[field]?.replaceAll("_", " ") : record[field]}`,
    )
    .join(" · ");
}

function elapsed(ms: number): string {
  if (ms < SECOND_MS) return `${Math.max(0, ms)} ms`;
  return ms < MINUTE_MS ? `${(ms / SECOND_MS).toFixed(1)} s` : roughly(ms);
}

const Step: FC<{ record: AuditRecord; previous?: AuditRecord }> = ({ record, previous }) => (
  <li id={record.event_id} data-tone={standingOf(record.status).tone}>
    <strong>{headingOf(record)}</strong>
    <small>
      <Moment at={record.occurred_at} />
      {previous && ` · ${elapsed(Date.parse(record.occurred_at) - Date.parse(previous.occurred_at))} later`}
    </small>
    <small>
      <Text value={newsOf(record, previous)} />
    </small>
    <details>
      <summary>
        Record {record.sequence} of {record.stream}
      </summary>
      <pre>
        <Text value={JSON.stringify(record, null, 1)} />
      </pre>
    </details>
  </li>
);

export const Timeline: FC<{ trace: Trace }> = ({ trace: { records, gaps } }) => (
  <ol class="timeline">
    {records.map((record, index) => [
      <Step record={record} previous={records[index - 1]} />,
      gaps
        .filter(({ after }) => after === record.event_id)
        .map(({ kind, message }) => (
          <li id={`${kind}-${record.event_id}`} class="gap">
            <strong>Gap in the record</strong>
            <small>{message}</small>
          </li>
        )),
    ])}
  </ol>
);
