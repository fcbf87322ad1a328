import type { ConversationEntry } from "../../shared/channels/conversation-map.ts";
import type { Channel } from "../../shared/channels/message.ts";
import type { Turn } from "../../shared/channels/turn.ts";

const RECENT_TURNS = 50;

export class TurnStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  save(turn: Turn): void {
    const { message, state, startedAtMs = null, endedAtMs = null, isOwed, fingerprint } = turn;
    const { message_id, ody_session, channel } = message;
    this.#sql.exec("INSERT OR IGNORE INTO conversations VALUES (?1, ?2, ?1, NULL)", ody_session, channel);
    this.#sql.exec(
      `INSERT INTO turns VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (message_id)
       DO UPDATE SET state = ?3, started_at = ?4, ended_at = ?5, owed_fingerprint = ?6, turn = ?7`,
      ...[
        message_id,
        ody_session,
        state,
        startedAtMs,
        endedAtMs,
        isOwed ? (fingerprint ?? "") : null,
        JSON.stringify(turn),
      ],
    );
  }

  find(messageId: string): Turn | undefined {
    return this.#select("WHERE message_id = ?", messageId)[0];
  }

  /** Queued or running, oldest first. */
  open(): Turn[] {
    return this.#select("WHERE ended_at IS NULL ORDER BY id");
  }

  openIn(sessionId: string, limit = -1): Turn[] {
    return this.#select(
      "INDEXED BY open_turns WHERE session_id = ? AND ended_at IS NULL ORDER BY id LIMIT ?",
      sessionId,
      limit,
    );
  }

  openCount(): number {
    return this.#sql.exec<{ n: number }>("SELECT count(*) AS n FROM turns WHERE ended_at IS NULL").one().n;
  }

  /** Those that have ended with no browser there to see it. */
  unseenIn(sessionId: string): Turn[] {
    return this.#select(
      "WHERE session_id = ? AND owed_fingerprint IS NOT NULL AND ended_at IS NOT NULL ORDER BY id",
      sessionId,
    );
  }

  owedFor(fingerprint: string): Turn[] {
    return this.#select(
      "WHERE owed_fingerprint = ? AND state IN ('queued', 'running', 'answered')",
      fingerprint,
    );
  }

  runningAt(atMs: number): Turn[] {
    return this.#select("WHERE (ended_at >= ?1 OR ended_at IS NULL) AND started_at <= ?1 ORDER BY +id", atMs);
  }

  recent(limit = RECENT_TURNS): Turn[] {
    return this.#select("ORDER BY id DESC LIMIT ?", limit);
  }

  effectiveId(sessionId: string): string | undefined {
    const query = "SELECT effective_session_id AS id FROM conversations WHERE session_id = ?";
    return this.#sql.exec<{ id: string }>(query, sessionId).toArray()[0]?.id;
  }

  setEffectiveId(sessionId: string, effectiveId: string): void {
    this.#sql.exec(
      "UPDATE conversations SET effective_session_id = ?1 WHERE session_id = ?2 AND effective_session_id != ?1",
      effectiveId,
      sessionId,
    );
  }

  sessionAt(channel: Channel, bookmark: string): string | undefined {
    const query = "SELECT session_id AS id FROM conversations WHERE bookmark = ? AND channel = ? LIMIT 1";
    return this.#sql.exec<{ id: string }>(query, bookmark, channel).toArray()[0]?.id;
  }

  setBookmark(sessionId: string, bookmark: string): void {
    this.#sql.exec("UPDATE conversations SET bookmark = ? WHERE session_id = ?", bookmark, sessionId);
  }

  /** The earliest time wins, so a late word that a request is pending does not open it again. */
  awaitApproval(approvalId: string, sessionId: string, openUntilMs: number): void {
    this.#sql.exec(
      "INSERT INTO approvals VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET open_until = min(open_until, excluded.open_until)",
      ...[approvalId, sessionId, openUntilMs],
    );
  }

  forgetApprovals(): void {
    this.#sql.exec("DELETE FROM approvals");
  }

  entries(ownerId: string, nowMs: number): ConversationEntry[] {
    const rows = this.#sql.exec<
      Pick<ConversationEntry, "session_id" | "effective_session_id" | "channel"> & { busy: number }
    >(
      `SELECT session_id, effective_session_id, channel, session_id IN (
         SELECT session_id FROM turns WHERE ended_at IS NULL UNION SELECT session_id FROM approvals WHERE open_until > ?
       ) AS busy FROM conversations`,
      nowMs,
    );
    return rows.toArray().map((row) => ({ ...row, owner_id: ownerId, busy: row.busy === 1 }));
  }

  /** Conversations stay, because Hermes' sessions do. Says whether any turn is left. */
  prune(turnsBeforeMs: number, answersBeforeMs: number): boolean {
    this.#sql.exec("DELETE FROM turns WHERE ended_at < ?", turnsBeforeMs);
    this.#sql.exec("DELETE FROM approvals WHERE open_until < ?", turnsBeforeMs);
    this.#sql.exec(
      `UPDATE turns SET turn = json_remove(turn, '$.answer')
       WHERE ended_at < ? AND owed_fingerprint IS NULL AND turn ->> '$.answer' IS NOT NULL`,
      answersBeforeMs,
    );
    return this.recent(1).length > 0;
  }

  #select(clauses: string, ...values: (string | number)[]): Turn[] {
    const rows = this.#sql.exec<{ turn: string }>(`SELECT turn FROM turns ${clauses}`, ...values);
    return rows.toArray().map(({ turn }) => JSON.parse(turn));
  }
}
