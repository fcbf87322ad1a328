import type { AuditRecord } from "./record.ts";

/** Where an action stands. `refused` was turned away by policy or validation, and `denied` by the owner. */
export const ACTION_STATUSES = [
  "success",
  "failure",
  "refused",
  "pending",
  "approved",
  "running",
  "denied",
  "expired",
  "cancelled",
  "unknown",
] as const;
export type ActionStatus = (typeof ACTION_STATUSES)[number];

export interface SearchQuery {
  /** A whole id, or words that are all found in the tool, event type, workload, status or reason. */
  text?: string;
  workload?: string;
  status?: ActionStatus;
  /** The `next` of the page before. */
  before?: number;
  /** 50 by default, and 200 at most. */
  limit?: number;
}

/** One call, or one event that is not part of a call. */
export interface HistoryEntry {
  /** What to trace it by. */
  id: string;
  /** The tool, or else the event type. */
  title: string;
  /** An `ActionStatus` for a call. Another event keeps its own word. */
  status: string;
  /** Its latest record. */
  record: AuditRecord;
}

export interface History {
  entries: HistoryEntry[];
  /** Null on the last page. A page that is not the last may be short. */
  next: number | null;
}

/** A stretch of an action that no record tells of. */
export interface Gap {
  /** The `event_id` of the record after which it lies. */
  after: string;
  kind: "crash" | "no_answer" | "no_result" | "restore";
  /** A sentence for the owner. */
  message: string;
}

export interface Trace {
  /** Oldest first. Empty if no record has the id. */
  records: AuditRecord[];
  gaps: Gap[];
  /** Whether the id has more records than one trace shows. The newest are kept. */
  truncated: boolean;
}

export interface Counts {
  /** Every call that was made, those refused included. */
  calls: number;
  succeeded: number;
  failed: number;
  refused: number;
  /** How many needed the owner's approval, and what became of those. */
  asked: number;
  approved: number;
  denied: number;
  expired: number;
  unknown: number;
}

export interface ChainState {
  /** Whether core found every shipment continuous and every stored segment intact. */
  holds: boolean;
  problem?: string;
  records: number;
  signed_at?: string;
}

/** Counts of records. */
export interface GrafanaState {
  sent: number;
  rejected: number;
  waiting: number;
  /** Why the last push failed, such as "answers 401". */
  problem?: string;
}

export interface Summary {
  /** Rounded down to the minute. */
  since: string;
  workloads: (Counts & { workload: string })[];
  /** Oldest first. A day is `2027-01-31`, in UTC. Days without calls are left out. */
  days: (Counts & { day: string; workload: string })[];
  /** The ten tools that were called most, and the ten that asked most. */
  busiest: (Counts & { tool: string })[];
  asking: (Counts & { tool: string })[];
  /** What waits for the owner now, however old. */
  waiting: { approvals: number; unknown: number };
  chain: ChainState;
  /** Present while `audit-export` is on. */
  grafana?: GrafanaState;
}
