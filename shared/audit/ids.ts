import type { AuditRecord } from "./record.ts";

export function idsOf(record: AuditRecord): (string | undefined)[] {
  const { event_id, request_id, task_id, subject_id, approval_id, key_id } = record;
  return [event_id, request_id, task_id, subject_id, approval_id, key_id];
}

/** FNV-1a. A collision only makes a reader open a segment in vain. */
function fingerprintOf(id: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x01000193);
  return hash;
}

/** Four bytes for each id, end to end. SQLite's `instr` finds one among millions in milliseconds. */
export function fingerprintsOf(ids: Iterable<string>): ArrayBuffer {
  return Int32Array.from(ids, fingerprintOf).buffer;
}
