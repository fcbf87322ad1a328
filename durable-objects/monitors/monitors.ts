import { MONITORS_MIGRATIONS } from "../../migrations/monitors/index.ts";
import { NOT_FOUND } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { UNTRUSTED } from "../../shared/knowledge/conventions.ts";
import type { Attempt } from "../../shared/monitors/failure.ts";
import type { CapturesSettings, MonitorDefinition } from "../../shared/monitors/monitor.ts";
import { pageOf } from "../../shared/monitors/paging.ts";
import type {
  CaptureDetail,
  DeliveredCapture,
  EventsAnswer,
  MonitorDetail,
  MonitorStatus,
  MonitorsOverview,
  ReadAnswer,
  ReadRequest,
  RunAnswer,
  RunRequest,
} from "../../shared/monitors/service.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { HOUR_MS, timestamp } from "../../shared/platform/time.ts";
import type { JobResult } from "../base/outbox.ts";
import { PantheonObject } from "../base/pantheon-object.ts";
import { Alerts } from "./alerts.ts";
import { CaptureStore, type StoredCapture } from "./capture-store.ts";
import { type Asker, CheckLog } from "./check-log.ts";
import { Checker } from "./checker.ts";
import { Deliveries } from "./deliveries.ts";
import type { MonitorsEnv, Parts } from "./parts.ts";
import { Pusher } from "./pusher.ts";
import { Reader } from "./reader.ts";
import { nextCheckMs, Scheduler } from "./scheduler.ts";

const CAPTURES_LISTED = 100;
const PRUNED_PER_STEP = 200;

const OFF = refuse("policy_denied", "capability_off", "Monitors are off. See `pantheon status`.");
const DISABLED = refuse("policy_denied", "monitor_disabled", "This monitor is not enabled in the manifest.");
const UNKNOWN_MONITOR = refuse("validation_failed", "unknown_monitor", "There is no monitor with this id.");
const UNKNOWN_CAPTURE = refuse(
  "validation_failed",
  NOT_FOUND,
  "There is no such capture, or it has been pruned.",
);
const NO_PRIOR = refuse(
  "validation_failed",
  "no_prior_capture",
  "No earlier capture is kept to compare this one with. Read it with the view `text`.",
);

/** All monitors of a deployment. They share one object so that their events have one order. */
export class Monitors extends PantheonObject<CapturesSettings, MonitorsEnv> {
  readonly #isOn = isEnabled(this.settings, "monitors");
  readonly #store: CaptureStore;
  readonly #deliveries: Deliveries;
  readonly #log: CheckLog;
  readonly #pusher: Pusher;
  readonly #checker: Checker;
  readonly #scheduler: Scheduler;
  readonly #reader: Reader;

  constructor(ctx: DurableObjectState, env: MonitorsEnv) {
    super(ctx, env, "monitors", MONITORS_MIGRATIONS);
    const { settings, sql, memory, outbox, audit } = this;
    const atomically: Parts["atomically"] = (change) => ctx.storage.transactionSync(change);
    const parts: Parts = { settings, env, sql, memory, outbox, audit, atomically };
    const alerts = new Alerts(parts);
    this.#store = new CaptureStore(parts);
    this.#deliveries = new Deliveries(parts);
    this.#log = new CheckLog(parts, alerts);
    this.#pusher = new Pusher(parts, this.#deliveries, alerts);
    this.#checker = new Checker(parts, this.#store, this.#log, this.#pusher);
    this.#scheduler = new Scheduler(parts, this.#checker);
    this.#reader = new Reader(this.#store);
    this.holdsWork = () => !this.#store.isEmpty();
    if (!this.#isOn) return;

    for (const helper of [alerts, this.#pusher, this.#checker, this.#scheduler]) helper.start();
    outbox.handle("prune", () => this.#prune());
    this.afterRestore = () => this.#arm();
    this.#arm();
  }

  async run(
    { monitor_id, idempotencyKey }: RunRequest,
    asker: Asker,
  ): Promise<Result<RunAnswer> | Attempt<RunAnswer>> {
    const monitor = this.#find(monitor_id);
    if (!this.#isOn) return OFF;
    if (!monitor) return UNKNOWN_MONITOR;
    return monitor.enabled ? this.#checker.run(monitor, idempotencyKey, asker) : DISABLED;
  }

  events(workload: string, after?: string): Result<EventsAnswer> {
    return this.#isOn ? this.ctx.storage.transactionSync(() => this.#deliveries.pull(workload, after)) : OFF;
  }

  backlog(workload: string): { count: number; oldest_event_id: string | null } {
    // A workload that cannot pull could never work its backlog off.
    const pulls = this.#isOn && this.settings.consumers.includes(workload);
    return pulls ? this.#deliveries.backlog(workload) : { count: 0, oldest_event_id: null };
  }

  async read(workload: string, { capture_id, offset, view }: ReadRequest): Promise<Result<ReadAnswer>> {
    if (!this.#isOn) return OFF;
    const capture = this.#store.find(capture_id);
    if (!capture) return UNKNOWN_CAPTURE;
    const prior = view === "changes" ? this.#store.find(capture.prior_capture_id) : undefined;
    if (view === "changes" && !prior) return NO_PRIOR;
    const text = await this.#reader.read(capture, prior);
    if (!text.ok) return text;

    if (this.#store.find(capture_id)) this.#deliveries.set(capture.sequence, workload, "read");
    const { monitor_id, captured_at, content_hash, media_type } = capture;
    return ok({
      classification: UNTRUSTED,
      provenance: { source_type: "capture", source_id: capture_id },
      capture_id,
      monitor_id,
      captured_at,
      content_hash,
      media_type,
      ...pageOf(text.value, offset),
    });
  }

  overview(): MonitorsOverview {
    return {
      monitors: this.settings.monitors.map((monitor) => this.#status(monitor)),
      webhook: this.#pusher.status(),
    };
  }

  monitor(id: string): Result<MonitorDetail> {
    const monitor = this.#find(id);
    if (!monitor) return { ...UNKNOWN_MONITOR, reason: NOT_FOUND };
    const captures = this.#store.latest(id, CAPTURES_LISTED).map((capture) => this.#delivered(capture));
    return ok({ monitor: this.#status(monitor), checks: this.#log.latest(id), captures });
  }

  async capture(id: string, offset: number): Promise<Result<CaptureDetail>> {
    const capture = this.#store.find(id);
    if (!capture) return UNKNOWN_CAPTURE;
    const prior = this.#store.find(capture.prior_capture_id);
    const text = await this.#reader.read(capture);
    if (!text.ok) return text;
    const changes = prior && (await this.#reader.read(capture, prior));
    if (changes?.ok === false) return changes;
    return ok({
      capture: this.#delivered(capture),
      text: pageOf(text.value, offset),
      changes: changes ? pageOf(changes.value, offset) : null,
    });
  }

  async raw(id: string): Promise<Result<Uint8Array>> {
    const capture = this.#store.find(id);
    return capture ? this.#store.content(capture, "raw") : UNKNOWN_CAPTURE;
  }

  #find(id: string): MonitorDefinition | undefined {
    return this.settings.monitors.find(({ monitor_id }) => monitor_id === id);
  }

  #delivered(stored: StoredCapture): DeliveredCapture {
    const { sequence: _sequence, ...capture } = stored;
    return { ...capture, deliveries: this.#deliveries.of(stored) };
  }

  #status(monitor: MonitorDefinition): MonitorStatus {
    const id = monitor.monitor_id;
    const nextMs = this.#isOn ? nextCheckMs(monitor) : undefined;
    const baseline = this.#store.baseline(id);
    return {
      ...monitor,
      last_check: this.#log.latest(id, 1)[0] ?? null,
      next_check_at: nextMs === undefined ? null : timestamp(nextMs),
      streak: this.#log.streak(id),
      baseline: baseline ? { capture_id: baseline.capture_id, captured_at: baseline.captured_at } : null,
    };
  }

  #arm(): void {
    this.#scheduler.arm();
    this.outbox.add("prune", "", Date.now() + this.#pruneIntervalMs());
  }

  #pruneIntervalMs(): number {
    return Math.min(this.settings.retention.captures, HOUR_MS);
  }

  async #prune(): Promise<JobResult> {
    const before = timestamp(Math.max(Date.now() - this.settings.retention.captures, 0));
    const expired = this.#deliveries.expired(before, PRUNED_PER_STEP);
    // The bytes go first: after a crash, the rows still say what is left to delete.
    if (expired.length > 0) await this.#store.deleteContent(expired);
    this.ctx.storage.transactionSync(() => {
      for (const capture of expired) {
        this.#store.deleteRows(capture);
        this.audit.append({
          event_type: "capture.pruned",
          status: "success",
          subject_id: capture.capture_id,
        });
      }
    });
    return { againAtMs: Date.now() + (expired.length === PRUNED_PER_STEP ? 0 : this.#pruneIntervalMs()) };
  }
}
