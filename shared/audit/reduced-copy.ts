import { hmac } from "../crypto/hash.ts";
import { MINUTE_MS } from "../platform/time.ts";
import type { AuditRecord } from "./record.ts";

/** Loki rejects an entry that is an hour behind the newest of its stream. */
const RESTAMP_AFTER_MS = 30 * MINUTE_MS;

/** Fixed words, names from the manifest, and ids that Pantheon drew at random. A field not listed stays home. */
const PLAIN = [
  "event_id",
  "event_type",
  "occurred_at",
  "stream",
  "sequence",
  "status",
  "workload_id",
  "tool_id",
  "connector_reference",
  "decision",
  "approval_id",
  "interface",
  "result_classification",
  "reason",
  "count",
] as const;

/** What an agent or an upstream chose, and hashes that could be matched against guesses. */
const KEYED = {
  request_id: "request_hmac",
  task_id: "task_hmac",
  subject_id: "subject_hmac",
  policy_version: "policy_hmac",
  argument_hash: "argument_hmac",
  result_hash: "result_hmac",
  downstream_identity: "downstream_hmac",
} as const;

/** The chain's own hashes are left out too: they would confirm a guess at the arguments just as well. */
function reduce(record: AuditRecord, key: string): Record<string, unknown> {
  const copy: Record<string, unknown> = { schema: "pantheon.audit-copy.v1" };
  for (const field of PLAIN) copy[field] = record[field];
  for (const [field, name] of Object.entries(KEYED)) {
    const value = record[field];
    if (value !== undefined) copy[name] = hmac(key, `${field}\n${value}`);
  }
  return copy;
}

/** The body of a Loki push. Labels hold no id, so the number of Loki streams stays small. */
export function lokiPush(
  records: AuditRecord[],
  key: string,
  labels: Record<string, string>,
  nowMs: number,
): string {
  const stamped = records.map((record) => {
    const atMs = Date.parse(record.occurred_at);
    return { record, atMs: nowMs - atMs > RESTAMP_AFTER_MS ? nowMs : atMs };
  });
  const byWorker = Map.groupBy(
    stamped.sort((a, b) => a.atMs - b.atMs),
    ({ record }) => record.stream.split("/")[0],
  );
  const streams = [...byWorker].map(([worker, entries]) => ({
    stream: { service_name: "pantheon", worker, ...labels },
    values: entries.map(({ record, atMs }) => [`${atMs}000000`, JSON.stringify(reduce(record, key))]),
  }));
  return JSON.stringify({ streams });
}
