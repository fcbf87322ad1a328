import { eventOf } from "../../shared/monitors/capture.ts";
import type { FailureNote, MonitorsOverview } from "../../shared/monitors/service.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import type { JobResult } from "../base/outbox.ts";
import type { Alerts } from "./alerts.ts";
import type { StoredCapture } from "./capture-store.ts";
import { type Deliveries, WEBHOOK } from "./deliveries.ts";
import type { Parts } from "./parts.ts";

const SUBJECT = "The capture webhook";

/** With the outbox's backoff, about two minutes: long enough for n8n to restart unremarked. */
const ALERT_AFTER = 8;

/** Pushes events to the webhook in order, each until it is accepted. */
export class Pusher {
  readonly #parts: Parts;
  readonly #deliveries: Deliveries;
  readonly #alerts: Alerts;

  constructor(parts: Parts, deliveries: Deliveries, alerts: Alerts) {
    this.#parts = parts;
    this.#deliveries = deliveries;
    this.#alerts = alerts;
  }

  start(): void {
    if (this.#parts.settings.pushes) this.#parts.outbox.handle("push", () => this.#pushNext());
  }

  /** Call it in the transaction that publishes the event. */
  enqueue(sequence: number): void {
    if (!this.#parts.settings.pushes) return;
    this.#deliveries.set(sequence, WEBHOOK, "waiting");
    this.#parts.outbox.add("push", "", Date.now());
  }

  status(): MonitorsOverview["webhook"] {
    const { settings, sql, memory } = this.#parts;
    if (!settings.pushes) return null;
    const { waiting } = sql
      .exec<{ waiting: number }>("SELECT count(*) AS waiting FROM deliveries WHERE state = 'waiting'")
      .one();
    const streak = this.#alerts.streak(SUBJECT);
    return { waiting, streak, failure: (streak && memory.get<FailureNote>("push-failure")) ?? null };
  }

  async #pushNext(): Promise<JobResult> {
    const { sql, env, memory, audit, atomically } = this.#parts;
    const [capture] = sql
      .exec<StoredCapture>(
        "SELECT * FROM captures WHERE sequence = (SELECT min(sequence) FROM deliveries WHERE state = 'waiting')",
      )
      .toArray();
    if (!capture) return undefined;

    const pushed = await env.WEBHOOK.push(envelope(eventOf(capture)));
    const record = { event_type: "capture.pushed", subject_id: capture.capture_id };
    return atomically(() => {
      if (pushed.ok) {
        this.#deliveries.set(capture.sequence, WEBHOOK, "pushed");
        this.#alerts.worked(SUBJECT);
        audit.append({ ...record, status: "success" });
        return { againAtMs: Date.now() };
      }
      const { stage, reason, message } = pushed;
      memory.set("push-failure", { stage, reason, message } satisfies FailureNote);
      this.#alerts.failed(SUBJECT, pushed, ALERT_AFTER);
      audit.append({ ...record, status: "failed", reason });
      return "retry";
    });
  }
}
