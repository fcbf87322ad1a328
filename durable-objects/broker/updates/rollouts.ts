import type { ProposalDetail } from "../../../shared/broker/service.ts";
import { parseImage } from "../../../shared/broker/updates/image.ts";
import { proposalOf, type UpdateProposal, verdictOf } from "../../../shared/broker/updates/proposal.ts";
import { isRecovery, isRunning, type Rollout } from "../../../shared/broker/updates/rollout.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { NOT_FOUND } from "../../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import { MINUTE_MS } from "../../../shared/platform/time.ts";
import type { Office } from "../office.ts";

const MAX_LISTED = 50;
const RUNNING = "state IN ('deploying', 'rolling-back')";
const HALTED = "state = 'needs-owner' AND record ->> 'acknowledged' IS NULL";

export const NO_PROPOSAL = refuse("validation_failed", NOT_FOUND, "There is no such proposal.");

/** By entry of `components`. `over` is what the manifest said when the pin moved. */
type MovedPins = Record<string, { pin: string; over?: string }>;

/** The stored rollouts. Every change of state is audited here, and told to the owner if it is an ending. */
export class Rollouts {
  readonly #office: Office;

  constructor(office: Office) {
    this.#office = office;
    // Once the manifest says something new, it is the newer word, even if it later goes back.
    const moved = Object.entries(this.#moved());
    const kept = moved.filter(([entry, { over }]) => over === office.settings.pins[entry]);
    if (kept.length < moved.length) office.memory.set("moved-pins", Object.fromEntries(kept));
  }

  find(id: string): Rollout | undefined {
    return this.#where("id = ?", id)[0];
  }

  startedBy(callId: string): Rollout | undefined {
    return this.#where("call_id = ?", callId)[0];
  }

  running(): Rollout | undefined {
    return this.#where(RUNNING)[0];
  }

  /** The rollout after which a component waits for the owner. */
  halted(component: string): Rollout | undefined {
    return this.#where(`component = ? AND ${HALTED}`, component)[0];
  }

  awaiting(component: string): Rollout[] {
    return this.#where("component = ? AND state = 'awaiting-approval'", component);
  }

  recoveriesSince(component: string, sinceMs: number): number {
    const recent = this.#where("component = ? AND changed_at > ?", component, sinceMs);
    return recent.filter(isRecovery).length;
  }

  recent(): UpdateProposal[] {
    return this.#where(`true ORDER BY ${HALTED} DESC, changed_at DESC LIMIT ${MAX_LISTED}`).map(proposalOf);
  }

  detail(id: string): Result<ProposalDetail> {
    const rollout = this.find(id);
    return rollout ? ok({ proposal: proposalOf(rollout), notes: rollout.notes }) : NO_PROPOSAL;
  }

  movedPins(): Record<string, string> {
    return Object.fromEntries(Object.entries(this.#moved()).map(([entry, { pin }]) => [entry, pin]));
  }

  /** Call it inside a transaction. */
  save(rollout: Rollout, noticeDelayMs = 0): UpdateProposal {
    const { id, component, state, callId = null, changedAtMs, log } = rollout;
    const before = this.find(id);
    this.#office.sql.exec(
      `INSERT INTO rollouts VALUES (?1, ?2, ?3, ?4, ?5, ?6)
       ON CONFLICT (id) DO UPDATE SET state = ?3, call_id = ?4, changed_at = ?5, record = ?6`,
      id,
      component.name,
      state,
      callId,
      changedAtMs,
      JSON.stringify(rollout),
    );
    for (const { step, passed } of log.slice(before?.log.length))
      this.#note(rollout, "update.step", passed ? "success" : "failed", step);
    if (before?.state !== state) this.#note(rollout, `update.${state}`, state, rollout.kind);
    if (before && isRunning(before) && !isRunning(rollout)) this.#ended(rollout, noticeDelayMs);
    return proposalOf(rollout);
  }

  acknowledge(id: string): Result<UpdateProposal> {
    const rollout = this.find(id);
    if (!rollout) return NO_PROPOSAL;
    if (rollout.state !== "needs-owner")
      return refuse("conflict", "not_halted", "This one does not wait for you.");
    if (!rollout.acknowledged) this.#note(rollout, "update.acknowledged", "success", rollout.kind);
    return ok(this.save({ ...rollout, acknowledged: true, changedAtMs: Date.now() }));
  }

  /** The world has moved on since the backup, so a rollout must not carry on from where it then stood. */
  afterRestore(): void {
    for (const rollout of this.#where("state = 'awaiting-approval'"))
      this.save({ ...rollout, state: "superseded" });
    const rollout = this.running();
    if (rollout) {
      const problem = "Pantheon was restored from a backup that was taken while this ran.";
      // Core may be restored after the broker, which would wipe out a notice that was handed over now.
      this.save({ ...rollout, state: "needs-owner", steps: [], problem, changedAtMs: Date.now() }, MINUTE_MS);
    }
  }

  prune(beforeMs: number): void {
    this.#office.sql.exec(
      `DELETE FROM rollouts WHERE changed_at < ? AND NOT (${RUNNING} OR ${HALTED})`,
      beforeMs,
    );
  }

  #ended(rollout: Rollout, noticeDelayMs: number): void {
    const { settings, memory, tellOwner } = this.#office;
    const { id, kind, state, component, to } = rollout;
    tellOwner(id, verdictOf(rollout), noticeDelayMs);
    if (kind !== "update" || state !== "succeeded") return;
    const pin = `${to.version}@${parseImage(to.image)?.digest}`;
    memory.set("moved-pins", {
      ...this.#moved(),
      [component.pin]: { pin, over: settings.pins[component.pin] },
    });
  }

  #moved(): MovedPins {
    return this.#office.memory.get<MovedPins>("moved-pins") ?? {};
  }

  #note(rollout: Rollout, event_type: string, status: string, reason: string): void {
    this.#office.audit.append({
      event_type,
      status,
      reason,
      subject_id: rollout.id,
      request_id: rollout.cause.request_id,
      task_id: rollout.cause.task_id,
      workload_id: rollout.workload,
      connector_reference: `broker/${rollout.component.name}`,
      argument_hash: hashJson([rollout.from, rollout.to]),
      result_hash: hashJson(rollout.evidence),
    });
  }

  #where(condition: string, ...values: (string | number)[]): Rollout[] {
    const rows = this.#office.sql.exec<{ record: string }>(
      `SELECT record FROM rollouts WHERE ${condition}`,
      ...values,
    );
    return rows.toArray().map(({ record }) => JSON.parse(record));
  }
}
