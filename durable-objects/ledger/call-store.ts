import type { Call } from "../../shared/calls/call.ts";

const PART_BYTES = 1024 * 1024;
const RECENT_APPROVALS = 50;

export type BodyKind = "arguments" | "prepared" | "result";

export class CallStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  save(call: Call): void {
    this.#sql.exec(
      `INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET state = excluded.state, call = excluded.call`,
      call.id,
      call.state,
      call.risk === "read" && !call.approval ? null : call.intentKey,
      call.approval?.id ?? null,
      call.createdAtMs,
      JSON.stringify(call),
    );
  }

  /** By call id or approval id. */
  find(id: string): Call | undefined {
    return this.#where(id.startsWith("apr_") ? "approval_id = ?" : "id = ?", id)[0];
  }

  latestWithIntent(intentKey: string): Call | undefined {
    return this.#where("intent_key = ? ORDER BY rowid DESC LIMIT 1", intentKey)[0];
  }

  /** Open calls, and those whose outcome is unknown. */
  unfinished(): Call[] {
    return this.#where("state IN ('pending', 'approved', 'running', 'unknown')");
  }

  recentApprovals(): Call[] {
    return this.#where("approval_id IS NOT NULL ORDER BY approval_id DESC LIMIT ?", RECENT_APPROVALS);
  }

  request(requestId: string): { request_hash: string; call_id: string } | undefined {
    const bound = "SELECT request_hash, call_id FROM requests WHERE request_id = ?";
    return this.#sql.exec<{ request_hash: string; call_id: string }>(bound, requestId).toArray()[0];
  }

  bindRequest(requestId: string, requestHash: string, callId: string): void {
    this.#sql.exec("INSERT OR REPLACE INTO requests VALUES (?, ?, ?)", requestId, requestHash, callId);
  }

  saveBody(callId: string, kind: BodyKind, text: string): void {
    const bytes = new TextEncoder().encode(text);
    for (let part = 0; part * PART_BYTES < bytes.length; part++) {
      const slice = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
      this.#sql.exec("INSERT INTO bodies VALUES (?, ?, ?, ?)", callId, kind, part, slice);
    }
  }

  removeBodies(callId: string, kinds: BodyKind[]): void {
    for (const kind of kinds)
      this.#sql.exec("DELETE FROM bodies WHERE call_id = ? AND kind = ?", callId, kind);
  }

  body(callId: string, kind: BodyKind): string | undefined {
    const parts = this.#sql
      .exec<{ bytes: ArrayBuffer }>(
        "SELECT bytes FROM bodies WHERE call_id = ? AND kind = ? ORDER BY part",
        callId,
        kind,
      )
      .toArray();
    return parts.length > 0
      ? Buffer.concat(parts.map(({ bytes }) => new Uint8Array(bytes))).toString()
      : undefined;
  }

  #where(condition: string, ...values: SqlStorageValue[]): Call[] {
    const rows = this.#sql.exec<{ call: string }>(`SELECT call FROM calls WHERE ${condition}`, ...values);
    return rows.toArray().map(({ call }) => JSON.parse(call));
  }
}
