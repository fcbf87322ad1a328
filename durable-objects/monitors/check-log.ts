import type { Failure } from "../../shared/monitors/failure.ts";
import type { MonitorDefinition } from "../../shared/monitors/monitor.ts";
import type { CheckRecord } from "../../shared/monitors/service.ts";
import type { Streak } from "../../shared/monitors/streak.ts";
import type { Cause } from "../../shared/platform/envelope.ts";
import { timestamp } from "../../shared/platform/time.ts";
import type { Alerts } from "./alerts.ts";
import type { Parts } from "./parts.ts";

const CHECKS_KEPT = 50;

/** Who asked for a check, for its audit records. A scheduled one has nobody. */
export type Asker = Partial<Pick<Cause, "request_id" | "task_id"> & { workload_id: string }>;

const subjectOf = (monitorId: string): string => `The monitor ${monitorId}`;

/** What each check came to: for the console, the audit log and the owner. Write to it inside a transaction. */
export class CheckLog {
  readonly #parts: Parts;
  readonly #alerts: Alerts;

  constructor(parts: Parts, alerts: Alerts) {
    this.#parts = parts;
    this.#alerts = alerts;
  }

  worked(monitorId: string, outcome: "changed" | "unchanged", asker: Asker): void {
    this.#alerts.worked(subjectOf(monitorId));
    this.#add(monitorId, { outcome }, asker);
  }

  failed({ monitor_id, alert_after }: MonitorDefinition, failure: Failure, asker: Asker): void {
    const { stage, reason, message, destination } = failure;
    this.#alerts.failed(subjectOf(monitor_id), failure, alert_after);
    this.#add(monitor_id, { outcome: "failed", failure: { stage, reason, message, destination } }, asker);
  }

  streak(monitorId: string): Streak | null {
    return this.#alerts.streak(subjectOf(monitorId));
  }

  latest(monitorId: string, count = CHECKS_KEPT): CheckRecord[] {
    return this.#parts.sql
      .exec<{ record: string }>(
        "SELECT record FROM checks WHERE monitor_id = ? ORDER BY id DESC LIMIT ?",
        monitorId,
        count,
      )
      .toArray()
      .map(({ record }) => JSON.parse(record));
  }

  #add(monitorId: string, check: Omit<CheckRecord, "checked_at">, asker: Asker): void {
    const { sql, audit } = this.#parts;
    const record: CheckRecord = { checked_at: timestamp(Date.now()), ...check };
    sql.exec("INSERT INTO checks (monitor_id, record) VALUES (?, ?)", monitorId, JSON.stringify(record));
    sql.exec(
      `DELETE FROM checks WHERE monitor_id = ?1
       AND id <= (SELECT id FROM checks WHERE monitor_id = ?1 ORDER BY id DESC LIMIT 1 OFFSET ${CHECKS_KEPT})`,
      monitorId,
    );
    audit.append({
      event_type: "monitor.checked",
      status: check.failure ? "failed" : "success",
      reason: check.failure?.reason ?? check.outcome,
      subject_id: monitorId,
      ...asker,
    });
  }
}
