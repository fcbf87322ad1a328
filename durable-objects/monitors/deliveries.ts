import { NOT_FOUND } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { eventOf } from "../../shared/monitors/capture.ts";
import type { Delivery, EventsAnswer } from "../../shared/monitors/service.ts";
import type { StoredCapture } from "./capture-store.ts";
import type { Parts } from "./parts.ts";

const EVENTS_PER_PAGE = 50;

/** No workload can have this name. */
export const WEBHOOK = "(webhook)";

const UNKNOWN_EVENT = refuse(
  "validation_failed",
  NOT_FOUND,
  "There is no such event, or it has been pruned. Call again without `after`.",
);

const WITH_STATE = `SELECT captures.*, state FROM captures
  LEFT JOIN deliveries ON deliveries.sequence = captures.sequence AND consumer = ?`;

type Row = StoredCapture & { state: Delivery["state"] | null };

/** How far each event has got with each of its consumers. */
export class Deliveries {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /**
   * Pulling takes nothing away, so a lost answer loses no event. Without `after`, the page holds what the workload
   * has not pulled and then, while there is room, the latest that it has.
   */
  pull(workload: string, after: string | undefined): Result<EventsAnswer> {
    const { sql, audit } = this.#parts;
    const rows = (clause: string, ...values: unknown[]): Row[] =>
      sql.exec<Row>(`${WITH_STATE} WHERE ${clause}`, workload, ...values).toArray();
    const [cursor] = after === undefined ? [] : rows("event_id = ?", after);
    if (after !== undefined && !cursor) return UNKNOWN_EVENT;

    const order = "ORDER BY captures.sequence";
    const ahead = cursor
      ? rows(`captures.sequence > ? ${order} LIMIT ?`, cursor.sequence, EVENTS_PER_PAGE + 1)
      : rows(`state IS NULL ${order} LIMIT ?`, EVENTS_PER_PAGE + 1);
    const room = cursor ? 0 : Math.max(EVENTS_PER_PAGE - ahead.length, 0);
    const page = [
      ...ahead.slice(0, EVENTS_PER_PAGE),
      ...rows(`state IS NOT NULL ${order} DESC LIMIT ?`, room),
    ].sort((a, b) => a.sequence - b.sequence);

    for (const { sequence, capture_id } of page.filter(({ state }) => state === null)) {
      this.set(sequence, workload, "pulled");
      audit.append({
        event_type: "capture.pulled",
        status: "success",
        subject_id: capture_id,
        workload_id: workload,
      });
    }
    return ok({
      events: page.map(eventOf),
      unread: page.filter(({ state }) => state !== "read").map(({ capture_id }) => capture_id),
      more: ahead.length > EVENTS_PER_PAGE,
    });
  }

  backlog(workload: string): { count: number; oldest_event_id: string | null } {
    // Beside min(), SQLite takes a bare column from the row that holds the minimum.
    const { count, oldest_event_id } = this.#parts.sql
      .exec<{ count: number; oldest_event_id: string | null }>(
        `SELECT count(*) AS count, event_id AS oldest_event_id, min(sequence) FROM (${WITH_STATE}) WHERE state IS NULL`,
        workload,
      )
      .one();
    return { count, oldest_event_id };
  }

  set(sequence: number, consumer: string, state: Delivery["state"]): void {
    this.#parts.sql.exec(
      "INSERT INTO deliveries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state WHERE state != excluded.state",
      sequence,
      consumer,
      state,
    );
  }

  of({ sequence }: StoredCapture): Delivery[] {
    const { sql, settings } = this.#parts;
    const rows = sql
      .exec<Pick<Delivery, "consumer" | "state">>(
        "SELECT consumer, state FROM deliveries WHERE sequence = ?",
        sequence,
      )
      .toArray();
    const waiting = settings.consumers.filter((name) => !rows.some(({ consumer }) => consumer === name));
    return [...rows, ...waiting.map((consumer) => ({ consumer, state: "waiting" as const }))];
  }

  /** Old captures that are no baseline, and whose event has reached someone and everyone whom it is for. */
  expired(before: string, limit: number): StoredCapture[] {
    const { sql, settings } = this.#parts;
    const its = "FROM deliveries WHERE deliveries.sequence = old.sequence";
    return sql
      .exec<StoredCapture>(
        `SELECT * FROM captures AS old WHERE captured_at < ?
           AND EXISTS (SELECT 1 FROM captures WHERE monitor_id = old.monitor_id AND sequence > old.sequence)
           AND EXISTS (SELECT 1 ${its} AND state != 'waiting')
           AND NOT (? AND EXISTS (SELECT 1 ${its} AND state = 'waiting'))
           AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE value NOT IN (SELECT consumer ${its}))
         ORDER BY sequence LIMIT ?`,
        before,
        Number(settings.pushes),
        JSON.stringify(settings.consumers),
        limit,
      )
      .toArray();
  }
}
