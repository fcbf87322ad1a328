import { type Call, isOpen } from "../../shared/calls/call.ts";
import type { Stops } from "../../shared/calls/service.ts";
import { refuse } from "../../shared/errors/result.ts";
import { HOUR_MS } from "../../shared/platform/time.ts";
import type { JobResult } from "../base/outbox.ts";
import type { Books } from "./books.ts";

const SWEEP_EVERY_MS = 6 * HOUR_MS;
const ROWS_PER_STEP = 1000;

const MAY_HAVE_RUN = refuse(
  "outcome_unknown",
  "restored",
  "This call was open in a backup that has been restored, so it is not known whether it ran. It will not be sent. Do not retry.",
);
const READ_LOST = refuse(
  "connector_unavailable",
  "restored",
  "A restore cut this read off. It is safe to try again.",
);

/** How far a sweep has come: through the calls, and then through the request ids. */
type Sweep = { call: number } | { request: string };

/** Retention, and what a restore must undo. */
export class Upkeep {
  readonly #sql: SqlStorage;
  readonly #books: Books;

  constructor(sql: SqlStorage, books: Books) {
    this.#sql = sql;
    this.#books = books;
    books.outbox.handle("sweep", () => books.commits.now(() => this.#sweep()));
    books.outbox.add("sweep", "", this.#nextSweepMs());
  }

  holdsWork(): boolean {
    return this.#sql.exec("SELECT 1 FROM calls LIMIT 1").toArray().length > 0;
  }

  /** After the backup, any open call may have been approved and sent, and any key revoked. */
  afterRestore(): void {
    const { audit, calls, memory, settings } = this.#books;
    const nowMs = Date.now();
    const note = (event_type: string, key_id?: string): void =>
      void audit.append({
        event_type,
        status: "success",
        reason: "restored",
        workload_id: settings.workload,
        key_id,
      });

    this.#books.stops = { locked: memory.get<Stops>("stops")?.locked ?? false, paused: true, held: false };
    note("ledger.paused");
    this.#sql.exec("DELETE FROM jobs WHERE kind = 'announce'");
    for (const call of calls.unfinished().filter(isOpen)) {
      const isPlainRead = call.risk === "read" && !call.approval;
      const ending = isPlainRead
        ? ({ state: "failed", refusal: READ_LOST } as const)
        : ({ state: "unknown", refusal: MAY_HAVE_RUN } as const);
      this.#books.record({ ...call, ...ending, changedAtMs: nowMs });
    }
    const revoke = "UPDATE keys SET revoked_at = ? WHERE revoked_at IS NULL RETURNING key_id";
    for (const { key_id } of this.#sql.exec<{ key_id: string }>(revoke, nowMs).toArray())
      note("key.revoked", key_id);
  }

  #nextSweepMs(): number {
    const { retention } = this.#books.settings;
    return Date.now() + Math.min(SWEEP_EVERY_MS, retention.arguments / 2, retention.results / 2);
  }

  #sweep(): JobResult {
    const { memory } = this.#books;
    const at = memory.get<Sweep | null>("sweep") ?? { call: 0 };
    const next = "call" in at ? this.#sweepCalls(at.call) : this.#sweepRequests(at.request);
    memory.set("sweep", next);
    return { againAtMs: next ? Date.now() : this.#nextSweepMs() };
  }

  /** An open or `unknown` call is never touched, so its request id and its intent stay taken. */
  #sweepCalls(after: number): Sweep {
    const { calls, settings } = this.#books;
    const { retention, tools } = settings;
    const nowMs = Date.now();
    const windows = Object.values(tools).map(({ repeatWindowMs }) => repeatWindowMs);
    const keepMs = Math.max(retention.requests, retention.arguments, retention.results, ...windows);
    const oldBeforeMs = nowMs - Math.min(retention.arguments, retention.results);
    const rows = this.#sql
      .exec<{ rowid: number; created_at: number; call: string }>(
        "SELECT rowid, created_at, call FROM calls WHERE rowid > ? ORDER BY rowid LIMIT ?",
        after,
        ROWS_PER_STEP,
      )
      .toArray();

    for (const row of rows) {
      if (row.created_at > oldBeforeMs) return { request: "" };
      const call: Call = JSON.parse(row.call);
      if (isOpen(call) || call.state === "unknown") continue;
      const ageMs = nowMs - call.changedAtMs;
      if (ageMs >= retention.results) calls.removeBodies(call.id, ["result"]);
      if (ageMs >= retention.arguments) this.#forgetArguments(call);
      if (ageMs >= keepMs) this.#sql.exec("DELETE FROM calls WHERE id = ?", call.id);
    }
    const last = rows.at(-1);
    return last ? { call: last.rowid } : { request: "" };
  }

  /** The summary and the stated purpose quote the arguments, so they go too. */
  #forgetArguments(call: Call): void {
    const { calls } = this.#books;
    calls.removeBodies(call.id, ["arguments", "prepared"]);
    const summary = call.summary && `${call.tool} (retention has removed its arguments)`;
    if (call.summary !== summary || call.cause.purpose !== "")
      calls.save({ ...call, summary, cause: { ...call.cause, purpose: "" } });
  }

  /** An index by call would cost every request a write, so the ids of deleted calls are found by a walk. */
  #sweepRequests(after: string): Sweep | null {
    const { last } = this.#sql
      .exec<{ last: string | null }>(
        "SELECT max(request_id) AS last FROM (SELECT request_id FROM requests WHERE request_id > ? ORDER BY 1 LIMIT ?)",
        after,
        ROWS_PER_STEP,
      )
      .one();
    if (last === null) return null;
    this.#sql.exec(
      `DELETE FROM requests WHERE request_id > ? AND request_id <= ?
       AND NOT EXISTS (SELECT 1 FROM calls WHERE id = call_id)`,
      after,
      last,
    );
    return { request: last };
  }
}
