import { current, end, isOpen, type MaintenanceSession } from "../../../shared/broker/maintenance/session.ts";
import type { Asker } from "../../../shared/broker/service.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { NOT_FOUND } from "../../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import { isEnabled } from "../../../shared/platform/settings.ts";
import type { Office } from "../office.ts";

const MAX_LISTED = 50;

const NO_SESSION = refuse("validation_failed", NOT_FOUND, "There is no such maintenance session.");

export type Change = { path: string; original: string | null; patch: string };

/** The stored sessions. One that is read is first brought up to date with the clock and the manifest. */
export class Sessions {
  readonly #office: Office;

  constructor(office: Office) {
    this.#office = office;
    // Authority ends without this. It is here so that the audit shows the end when it happens.
    if (isEnabled(office.settings, "maintenance"))
      office.outbox.handle("session-expiry", ({ key }) => {
        const session = this.find(key);
        return session.ok && isOpen(session.value)
          ? { againAtMs: Date.parse(session.value.expires_at) }
          : undefined;
      });
  }

  /** Changes whenever the names in a scope would stand for something else. */
  policyVersion(repositoryName: string): string {
    const { repositories, forges } = this.#office.settings;
    const repository = repositories.find(({ name }) => name === repositoryName);
    return hashJson([repository, repository && forges[repository.forge]?.upstream.url]).slice(0, 16);
  }

  /** A workload finds only its own. */
  find(id: string, asker?: Asker): Result<MaintenanceSession> {
    const [session] = this.#where("id = ?", id);
    return session && (!asker || session.requested_by === asker.workload) ? ok(session) : NO_SESSION;
  }

  open(): MaintenanceSession[] {
    return this.#where("state IN ('pending', 'active')").filter(isOpen);
  }

  recent(): MaintenanceSession[] {
    return this.#where(`true ORDER BY state = 'active' DESC, changed_at DESC LIMIT ${MAX_LISTED}`);
  }

  save(session: MaintenanceSession, asker?: Asker): MaintenanceSession {
    const { sql, outbox, transact } = this.#office;
    const { session_id, state, expires_at, ended_by } = session;
    transact(() => {
      const [before] = sql.exec<{ state: string }>("SELECT state FROM sessions WHERE id = ?", session_id);
      sql.exec(
        "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET state = ?2, changed_at = ?3, record = ?4",
        session_id,
        state,
        Date.now(),
        JSON.stringify(session),
      );
      if (before?.state === state) return;
      this.note(session, { event_type: `maintenance.${state}`, status: state, reason: ended_by }, asker);
      if (isOpen(session)) outbox.add("session-expiry", session_id, Date.parse(expires_at));
    });
    return session;
  }

  note(
    session: MaintenanceSession,
    event: { event_type: string; status: string; reason?: string; result_hash?: string },
    asker?: Asker,
  ): void {
    this.#office.audit.append({
      ...event,
      subject_id: session.session_id,
      workload_id: session.requested_by,
      request_id: asker?.cause.request_id,
      task_id: asker?.cause.task_id,
      policy_version: session.policy_version,
      argument_hash: session.scope_digest,
    });
  }

  /** A completed session can be revoked too, which bars its merge and its deployment. */
  revoke(id: string): Result<MaintenanceSession> {
    const session = this.find(id);
    if (!session.ok || !(isOpen(session.value) || session.value.state === "completed")) return session;
    return ok(this.save(end(session.value, "revoked", "owner")));
  }

  /** Undefined for a new call, and null for one that began and has no answer. */
  answerTo(callId: string): object | null | undefined {
    const [row] = this.#office.sql.exec<{ answer: string | null }>(
      "SELECT answer FROM session_calls WHERE call_id = ?",
      callId,
    );
    return row && JSON.parse(row.answer ?? "null");
  }

  saveCall(callId: string, id: string, answer: object | null): void {
    this.#office.sql.exec(
      "INSERT OR REPLACE INTO session_calls VALUES (?, ?, ?)",
      callId,
      id,
      answer && JSON.stringify(answer),
    );
  }

  changes(id: string): Change[] {
    const query = "SELECT path, original, patch FROM session_changes WHERE session_id = ? ORDER BY path";
    return this.#office.sql.exec<Change>(query, id).toArray();
  }

  saveChange(id: string, { path, original, patch }: Change): void {
    this.#office.sql.exec(
      "INSERT OR REPLACE INTO session_changes VALUES (?, ?, ?, ?)",
      id,
      path,
      original,
      patch,
    );
  }

  /** The owner may have revoked any of them since the backup. */
  afterRestore(): void {
    for (const session of this.#where("state IN ('pending', 'active', 'completed')"))
      if (isOpen(session) || session.state === "completed") this.save(end(session, "revoked", "restore"));
  }

  prune(beforeMs: number): void {
    const { sql } = this.#office;
    sql.exec("DELETE FROM sessions WHERE changed_at < ? AND state NOT IN ('pending', 'active')", beforeMs);
    sql.exec("DELETE FROM session_calls WHERE session_id NOT IN (SELECT id FROM sessions)");
    sql.exec("DELETE FROM session_changes WHERE session_id NOT IN (SELECT id FROM sessions)");
  }

  #where(condition: string, ...values: string[]): MaintenanceSession[] {
    const rows = this.#office.sql.exec<{ record: string }>(
      `SELECT record FROM sessions WHERE ${condition}`,
      ...values,
    );
    return rows.toArray().map(({ record }) => {
      const stored: MaintenanceSession = JSON.parse(record);
      const session = current(stored, this.policyVersion(stored.scope.repositories[0]), Date.now());
      return session === stored ? stored : this.save(session);
    });
  }
}
