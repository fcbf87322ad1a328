import type { Trace } from "../../shared/audit/history.ts";
import type { AuditRecord } from "../../shared/audit/record.ts";
import { reveal } from "../../shared/text/reveal.ts";
import { table } from "../terminal.ts";

const LABELS = {
  workload_id: "workload",
  tool_id: "tool",
  request_id: "request",
  task_id: "task",
  subject_id: "subject",
  key_id: "key",
  policy_version: "policy",
  argument_hash: "arguments",
  decision: "decision",
  approval_id: "approval",
  interface: "decided via",
  connector_reference: "connector",
  downstream_identity: "downstream as",
  result_hash: "result",
  result_classification: "classification",
  count: "count",
} as const;

/** A timeline. Each fact is shown where it first appears, and again only if it changes. */
export function traceText({ records, gaps, truncated }: Trace): string {
  const lines = truncated ? ["Only the newest records are shown."] : [];
  const shown = new Map<string, unknown>();
  const factsOf = (record: AuditRecord): string[][] =>
    Object.entries(LABELS).flatMap(([field, label]) => {
      const value = record[field];
      if (value === undefined || shown.get(field) === value) return [];
      shown.set(field, value);
      return [["  ", label, String(value)]];
    });

  for (const record of records) {
    const { occurred_at, event_type, status, reason, stream, event_id } = record;
    lines.push(
      reveal(
        `${occurred_at}  ${event_type}: ${status}${reason ? ` (${reason})` : ""}  [${stream.split("/")[0]}]`,
      ),
    );
    lines.push(table(factsOf(record)));
    for (const { message } of gaps.filter(({ after }) => after === event_id)) lines.push(`GAP  ${message}`);
  }
  return lines.filter(Boolean).join("\n");
}
