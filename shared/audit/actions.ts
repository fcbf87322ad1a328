import type { Counts, HistoryEntry, SearchQuery } from "./history.ts";
import type { AuditRecord } from "./record.ts";
import { SIGNED } from "./signature.ts";

/** How a record stands to its action: the latest word so far, the last word, or a remark on the side. */
type Role = "open" | "last" | "aside";

const ROLES = new Map<string, Role>([
  ["approval.requested", "open"],
  ["approval.approved", "open"],
  ["tool.dispatched", "open"],
  ["tool.outcome_unknown", "open"],
  ["tool.repeated", "aside"],
  ["approval.decision_refused", "aside"],
  [SIGNED, "aside"],
]);

const CALL_ENDINGS = new Set([
  "tool.completed",
  "tool.resolved",
  "approval.denied",
  "approval.expired",
  "approval.cancelled",
]);

export function roleOf({ event_type }: AuditRecord): Role {
  return ROLES.get(event_type) ?? "last";
}

export function endsCall({ event_type }: AuditRecord): boolean {
  return CALL_ENDINGS.has(event_type);
}

function statusOf({ event_type, status }: AuditRecord): string {
  return event_type === "tool.refused" ? "refused" : status;
}

export function entryOf(record: AuditRecord): HistoryEntry {
  const isCall = roleOf(record) === "open" || endsCall(record);
  return {
    id: (isCall && record.subject_id) || record.event_id,
    title: ((isCall || record.event_type === "tool.refused") && record.tool_id) || record.event_type,
    status: statusOf(record),
    record,
  };
}

/** All that a search can ask of a record, ids apart. Many records share one. */
export function facetOf(record: AuditRecord): string {
  const { workload_id = "", tool_id = "", event_type, status, reason = "" } = record;
  return `${workload_id}\t${statusOf(record)}\t${tool_id} ${event_type} ${status} ${reason}`;
}

/** `isNamed` says that the query's text is one of the record's ids. */
export function matches(
  facet: string,
  { text = "", workload, status }: SearchQuery,
  isNamed: boolean,
): boolean {
  const [itsWorkload, itsStatus] = facet.split("\t");
  if ((workload && workload !== itsWorkload) || (status && status !== itsStatus)) return false;
  // Over MCP, `mail.send` is called `mail_send`.
  const plain = (words: string): string => words.toLowerCase().replaceAll("_", ".");
  return (
    isNamed ||
    plain(text)
      .split(/\s+/)
      .every((word) => plain(facet).includes(word))
  );
}

/** The counts that a record adds to. */
export function measuresOf({ event_type, status, approval_id }: AuditRecord): (keyof Counts)[] {
  switch (event_type) {
    case "tool.dispatched":
      return approval_id ? [] : ["calls"];
    case "tool.completed":
      return [status === "success" ? "succeeded" : "failed"];
    case "tool.refused":
    case "tool.rate_limited":
      return ["calls", "refused"];
    case "tool.outcome_unknown":
      return ["unknown"];
    case "approval.requested":
      return ["calls", "asked"];
    case "approval.approved":
      return ["approved"];
    case "approval.denied":
      return ["denied"];
    case "approval.expired":
      return ["expired"];
    default:
      return [];
  }
}
