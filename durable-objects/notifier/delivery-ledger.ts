import type { PushRoute } from "../../shared/channels/message.ts";
import type { Delivery, DeliveryRoute, NoticeRecord } from "../../shared/channels/owner-messages.ts";
import { type Wording, wholeText } from "../../shared/channels/wording.ts";
import { timestamp } from "../../shared/platform/time.ts";

const RECENT_NOTICES = 100;

export interface NewNotice extends Wording, Pick<NoticeRecord, "key" | "source" | "kind"> {
  approvalId?: string;
  replyRoute?: PushRoute;
  /** When to stop trying. */
  uselessAtMs: number;
}

export interface Waiting extends NewNotice {
  id: number;
  route: DeliveryRoute;
  attempts: number;
  partsSent: number;
}

type NoticeRow = Pick<NewNotice, "key" | "source" | "kind" | "heading" | "body" | "brief"> & {
  id: number;
  approval_id: string | null;
  reply_route: string | null;
  created_at: number;
  useless_at: number;
};

type DeliveryRow = Pick<Delivery, "route" | "state" | "attempts" | "reason"> & {
  parts_sent: number;
  changed_at: number;
};

function waitingOf(row: NoticeRow & DeliveryRow): Waiting {
  return {
    ...row,
    approvalId: row.approval_id ?? undefined,
    replyRoute: row.reply_route ? JSON.parse(row.reply_route) : undefined,
    uselessAtMs: row.useless_at,
    partsSent: row.parts_sent,
  };
}

/** Every message to the owner, and what became of it on each route. */
export class DeliveryLedger {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  has(key: string): boolean {
    return this.#sql.exec("SELECT 1 FROM notices WHERE key = ?", key).toArray().length > 0;
  }

  hasOutcome(approvalId: string): boolean {
    const query = "SELECT 1 FROM notices WHERE approval_id = ? AND kind = 'outcome'";
    return this.#sql.exec(query, approvalId).toArray().length > 0;
  }

  add(notice: NewNotice, routes: DeliveryRoute[]): void {
    const { key, source, kind, approvalId = null, heading, body, brief, replyRoute, uselessAtMs } = notice;
    const route = replyRoute ? JSON.stringify(replyRoute) : null;
    const { id } = this.#sql
      .exec<{ id: number }>(
        "INSERT INTO notices VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        ...[key, source, kind, approvalId, heading, body, brief, route, Date.now(), uselessAtMs],
      )
      .one();
    for (const each of routes)
      this.#sql.exec(
        "INSERT INTO deliveries (notice_id, route, changed_at) VALUES (?, ?, ?)",
        id,
        each,
        Date.now(),
      );
  }

  /** Queues for the webhook all that Signal still holds, except replies, which go back the way they came. */
  fallBack(): boolean {
    const { rowsWritten } = this.#sql.exec(
      `INSERT OR IGNORE INTO deliveries (notice_id, route, changed_at)
       SELECT id, 'webhook', ? FROM deliveries JOIN notices ON id = notice_id
       WHERE route = 'signal' AND state = 'waiting' AND kind != 'reply'`,
      Date.now(),
    );
    return rowsWritten > 0;
  }

  next(route: DeliveryRoute): Waiting | undefined {
    return this.#waiting("route = ? ORDER BY notice_id LIMIT 1", route)[0];
  }

  waitingPrompts(approvalId: string): Waiting[] {
    return this.#waiting("approval_id = ? AND kind = 'prompt'", approvalId);
  }

  allWaiting(): Waiting[] {
    return this.#waiting("TRUE");
  }

  save(delivery: Waiting, state: Delivery["state"], reason: string | null = null): void {
    const { id, route, attempts, partsSent } = delivery;
    // One that was dropped while a part was under way stays dropped, unless that was its last part.
    this.#sql.exec(
      `UPDATE deliveries SET state = ?1, attempts = ?2, parts_sent = ?3, reason = ?4, changed_at = ?5
       WHERE notice_id = ?6 AND route = ?7 AND (state = 'waiting' OR ?1 = 'sent')`,
      ...[state, attempts, partsSent, reason, Date.now(), id, route],
    );
    if (state !== "waiting" && delivery.kind === "reply")
      this.#sql.exec("UPDATE notices SET body = '', reply_route = NULL WHERE id = ?", id);
  }

  recent(): NoticeRecord[] {
    const notices = this.#sql.exec<NoticeRow>(
      "SELECT * FROM notices ORDER BY id DESC LIMIT ?",
      RECENT_NOTICES,
    );
    return notices.toArray().map((notice) => ({
      key: notice.key,
      source: notice.source,
      kind: notice.kind,
      text: notice.kind === "reply" ? "" : wholeText(notice),
      created_at: timestamp(notice.created_at),
      deliveries: this.#sql
        .exec<DeliveryRow>("SELECT * FROM deliveries WHERE notice_id = ?", notice.id)
        .toArray()
        .map(({ route, state, attempts, reason, changed_at }) => ({
          route,
          state,
          attempts,
          reason,
          changed_at: timestamp(changed_at),
        })),
    }));
  }

  /** Says whether any notice is left. */
  prune(beforeMs: number): boolean {
    this.#sql.exec(
      "DELETE FROM deliveries WHERE notice_id IN (SELECT id FROM notices WHERE created_at < ?)",
      beforeMs,
    );
    this.#sql.exec("DELETE FROM notices WHERE created_at < ?", beforeMs);
    return this.#sql.exec("SELECT 1 FROM notices LIMIT 1").toArray().length > 0;
  }

  #waiting(condition: string, ...values: string[]): Waiting[] {
    const query = `SELECT * FROM deliveries JOIN notices ON id = notice_id WHERE state = 'waiting' AND ${condition}`;
    return this.#sql
      .exec<NoticeRow & DeliveryRow>(query, ...values)
      .toArray()
      .map(waitingOf);
  }
}
