import { NOTIFIER_MIGRATIONS } from "../../migrations/notifier/index.ts";
import type { Approval } from "../../shared/calls/approval.ts";
import type { Delivery, DeliveryRoute, Notice, NoticeRecord } from "../../shared/channels/owner-messages.ts";
import type { Reply } from "../../shared/channels/service.ts";
import type { CoreSettings } from "../../shared/channels/settings.ts";
import {
  noticeWording,
  outcomeWording,
  promptWording,
  workloadWording,
} from "../../shared/channels/wording.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { DAY_MS, MINUTE_MS } from "../../shared/platform/time.ts";
import { spend } from "../../shared/policy/rate.ts";
import { backoffMs, type JobResult } from "../base/outbox.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";
import { type Courier, couriersOf } from "./couriers.ts";
import { DeliveryLedger, type NewNotice, type Waiting } from "./delivery-ledger.ts";

const MAX_NOTICE_LENGTH = 16_000;
const MAX_RETRY_GAP_MS = MINUTE_MS;
const GIVE_UP_MS = 3 * DAY_MS;

const TOO_CHATTY = refuse(
  "rate_limited",
  "notify_rate",
  "This workload has sent the owner too many messages. This one was not sent.",
);

/** All that is sent to the owner. Each route sends in order, and at least once: Signal has no idempotency key. */
export class Notifier extends PantheonObject<CoreSettings> {
  readonly #ledger = new DeliveryLedger(this.sql);
  readonly #couriers = couriersOf(this.settings, this.env);

  constructor(ctx: DurableObjectState, env: ObjectEnv) {
    super(ctx, env, "notifier", NOTIFIER_MIGRATIONS);
    this.afterRestore = () => {
      for (const delivery of this.#ledger.allWaiting()) this.#end(delivery, "dropped", "restored");
    };
    this.outbox.handle("deliver", ({ key }) => this.#deliverNext(key as DeliveryRoute));
    this.outbox.handle("prune", () => {
      const keptMs = Math.max(this.settings.retention.arguments, GIVE_UP_MS);
      return this.#ledger.prune(Date.now() - keptMs) ? { againAtMs: Date.now() + DAY_MS } : undefined;
    });
  }

  notify(worker: string, { key, text }: Notice): void {
    const wording = noticeWording(
      worker,
      text.slice(0, MAX_NOTICE_LENGTH).toWellFormed(),
      this.settings.consoleUrl,
    );
    this.#add({ ...wording, key: `${worker}:${key}`, source: worker, kind: "notice" });
  }

  passOn(workload: string, notice: Notice): Result {
    const key = `workload:${workload}:${notice.key}`;
    if (this.#ledger.has(key)) return ok(null);
    const bucket = `notify-rate:${workload}`;
    const emptyAtMs = spend(this.settings.notifyRate, this.memory.get<number>(bucket) ?? 0, Date.now());
    if (emptyAtMs === null) return TOO_CHATTY;
    this.memory.set(bucket, emptyAtMs);
    const wording = workloadWording(workload, notice.text, this.settings.consoleUrl);
    this.#add({ ...wording, key, source: workload, kind: "workload" });
    return ok(null);
  }

  announce(approval: Approval): void {
    const { approval_id: approvalId, state, workload_id: source, decided_via } = approval;
    const { consoleUrl } = this.settings;
    const about = { key: `approval:${approvalId}:${state}`, source, approvalId };
    // Announcements overtake each other. What an outcome has made stale is not sent.
    if ((state === "pending" || state === "unknown") && this.#ledger.hasOutcome(approvalId)) return;
    if (state === "pending") {
      const wording = promptWording(approval, consoleUrl, Date.now());
      this.#add({ ...wording, ...about, kind: "prompt" }, Date.parse(approval.expires_at));
      return;
    }
    for (const prompt of this.#ledger.waitingPrompts(approvalId)) this.#end(prompt, "dropped", "settled");
    const wasAnsweredOnSignal = state === "denied" && decided_via === "signal";
    const outcome = { ...outcomeWording(approval, consoleUrl), ...about, kind: "outcome" } as const;
    this.#add(outcome, undefined, wasAnsweredOnSignal ? [] : undefined);
  }

  reply({ key, route: replyRoute, text }: Reply): void {
    const wording = { heading: "", body: text, brief: "" };
    const { channel } = replyRoute;
    this.#add({ ...wording, key: `reply:${key}`, source: channel, kind: "reply", replyRoute }, undefined, [
      channel,
    ]);
  }

  recent(): NoticeRecord[] {
    return this.#ledger.recent();
  }

  #add(
    draft: Omit<NewNotice, "uselessAtMs">,
    uselessAtMs = Date.now() + GIVE_UP_MS,
    only?: DeliveryRoute[],
  ): void {
    if (this.#ledger.has(draft.key)) return;
    const notice = { ...draft, uselessAtMs };
    const first = (["signal", "webhook"] as const).find((route) => this.#couriers[route]?.takes(notice));
    const routes = only ?? (first ? [first] : []);
    this.ctx.storage.transactionSync(() => {
      this.#ledger.add(notice, routes);
      for (const route of routes) this.outbox.add("deliver", route, Date.now());
      this.outbox.add("prune", "", Date.now() + DAY_MS);
    });
  }

  /** Sends one part of the route's oldest message. */
  async #deliverNext(route: DeliveryRoute): Promise<JobResult> {
    const delivery = this.#ledger.next(route);
    if (!delivery) return undefined;
    const courier = this.#couriers[route];
    if (!courier?.takes(delivery)) this.#end(delivery, "dropped", "route_gone");
    else if (Date.now() >= delivery.uselessAtMs) this.#end(delivery, "failed", "too_late");
    else if (!(await this.#attempt(courier, delivery)))
      return { againAtMs: Date.now() + backoffMs(delivery.attempts, MAX_RETRY_GAP_MS) };
    return { againAtMs: Date.now() };
  }

  async #attempt(courier: Courier, delivery: Waiting): Promise<boolean> {
    const { attempts, partsSent, route } = delivery;
    const parts = courier.parts(delivery);
    const sent = await courier.send(parts[partsSent] ?? "", delivery);
    if (!sent.ok) {
      this.#ledger.save({ ...delivery, attempts: attempts + 1 }, "waiting", sent.reason);
      if (route === "signal" && this.#couriers.webhook && this.#ledger.fallBack())
        this.outbox.add("deliver", "webhook", Date.now());
    } else if (partsSent + 1 < parts.length) {
      this.#ledger.save({ ...delivery, partsSent: partsSent + 1 }, "waiting");
    } else {
      this.#end({ ...delivery, attempts: attempts + 1, partsSent: parts.length }, "sent");
    }
    return sent.ok;
  }

  #end(delivery: Waiting, state: Exclude<Delivery["state"], "waiting">, reason?: string): void {
    this.ctx.storage.transactionSync(() => {
      this.#ledger.save(delivery, state, reason);
      this.audit.append({
        event_type: `delivery.${state}`,
        status: state === "sent" ? "success" : state,
        subject_id: `ntc_${sha256(delivery.key).slice(0, 24)}`,
        approval_id: delivery.approvalId,
        interface: delivery.route,
        result_hash: sha256(delivery.body),
        count: delivery.attempts,
        reason,
      });
    });
  }
}
