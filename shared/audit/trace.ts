import type { Gap, Trace } from "./history.ts";
import { idsOf } from "./ids.ts";
import type { AuditRecord } from "./record.ts";

const MAX_RECORDS = 1000;
const MAX_IDS = 64;

/** Records from different Workers can share a millisecond. What a call causes lies between these. */
const PHASES: Record<string, number> = {
  "approval.requested": -3,
  "approval.approved": -2,
  "tool.dispatched": -1,
  "tool.completed": 1,
  "tool.outcome_unknown": 1,
  "tool.resolved": 2,
};

const GAP_MESSAGES: Record<Gap["kind"], string> = {
  crash: "Pantheon stopped after the call was sent and before an answer was recorded.",
  no_answer: "The call was sent, and no answer came back.",
  no_result: "No result is recorded. The call is still running, or Pantheon stopped before it ended.",
  restore:
    "The call was open in a backup that was later restored. What became of it after the backup is lost.",
};

/** The records that hold any of these ids, in the order they were archived, and whether there are more. */
export type Mentioning = (ids: string[]) => Promise<{ records: AuditRecord[]; truncated: boolean }>;

function callOf({ subject_id }: AuditRecord): string | undefined {
  return subject_id?.startsWith("call_") ? subject_id : undefined;
}

/** Agents choose their request ids, so two workloads may well use the same one. */
function isSameAction(left: AuditRecord, right: AuditRecord): boolean {
  if (callOf(left) !== undefined && callOf(left) === callOf(right)) return true;
  if (left.request_id === undefined || left.request_id !== right.request_id) return false;
  return !left.workload_id || !right.workload_id || left.workload_id === right.workload_id;
}

function gapBefore({ event_type, reason }: AuditRecord): Gap["kind"] | undefined {
  if (event_type !== "tool.outcome_unknown" && event_type !== "tool.completed") return undefined;
  if (reason === "restored") return "restore";
  if (reason === "interrupted") return "crash";
  return event_type === "tool.outcome_unknown" ? "no_answer" : undefined;
}

function gapsIn(records: AuditRecord[]): Gap[] {
  const gaps: Gap[] = [];
  const mark = (kind: Gap["kind"], { event_id }: AuditRecord): void =>
    void gaps.push({ after: event_id, kind, message: GAP_MESSAGES[kind] });
  const latest = new Map<string, AuditRecord>();
  for (const record of records) {
    const call = callOf(record);
    if (!call || !(record.event_type in PHASES)) continue;
    const [kind, before] = [gapBefore(record), latest.get(call)];
    if (kind && before) mark(kind, before);
    latest.set(call, record);
  }
  for (const record of latest.values())
    if (record.event_type === "tool.dispatched") mark("no_result", record);
  return gaps;
}

/** Finds the records that hold the id, and then the rest of each action that those belong to. */
export async function traceOf(id: string, mentioning: Mentioning): Promise<Trace> {
  const named = await mentioning([id]);
  const found = new Map(
    named.records.filter((record) => idsOf(record).includes(id)).map((record) => [record.event_id, record]),
  );
  const asked = new Set([id]);
  let { truncated } = named;
  for (;;) {
    const known = [...found.values()];
    const leads = new Set(known.flatMap((record) => [callOf(record) ?? [], record.request_id ?? []].flat()));
    const ids = [...leads].filter((lead) => !asked.has(lead));
    truncated ||= found.size > MAX_RECORDS;
    // An id with this many actions is a task's or a key's, which the gateway's records of them all carry.
    if (truncated || ids.length === 0 || asked.size + ids.length > MAX_IDS) break;
    for (const lead of ids) asked.add(lead);
    const related = await mentioning(ids);
    truncated = related.truncated;
    for (const record of related.records) {
      if (known.some((other) => isSameAction(record, other))) found.set(record.event_id, record);
    }
  }
  const records = [...found.values()]
    .sort(
      (a, b) =>
        Date.parse(a.occurred_at) - Date.parse(b.occurred_at) ||
        (PHASES[a.event_type] ?? 0) - (PHASES[b.event_type] ?? 0) ||
        a.sequence - b.sequence,
    )
    .slice(-MAX_RECORDS);
  return { records, gaps: gapsIn(records), truncated };
}
