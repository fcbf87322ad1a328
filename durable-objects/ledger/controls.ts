import { type Approval, approvalOf, UNKNOWN_APPROVAL } from "../../shared/calls/approval.ts";
import {
  type Call,
  type CallState,
  decideApproval,
  type Resolution,
  resolveUnknown,
} from "../../shared/calls/call.ts";
import type { ApprovalDetail, DecisionRequest, LedgerStatus, Stops } from "../../shared/calls/service.ts";
import { changeStops, LOCKED } from "../../shared/calls/stops.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { INTERFACE_NEEDS } from "../../shared/policy/policy.ts";
import type { Prepared } from "../../shared/tools/connector.ts";
import type { Books } from "./books.ts";

const INTERFACE_OFF = refuse(
  "policy_denied",
  "capability_disabled",
  "Approval through this interface is not enabled.",
);

const STOP_EVENTS = {
  paused: ["ledger.resumed", "ledger.paused"],
  locked: ["ledger.unlocked", "ledger.locked"],
  held: ["ledger.released", "ledger.held"],
} as const;

/** What the owner can see and do. Each method runs inside one transaction. */
export class Controls {
  readonly #books: Books;

  constructor(books: Books) {
    this.#books = books;
  }

  approvals(): Approval[] {
    const unfinished = this.#books
      .unfinished()
      .filter(({ approval, state }) => approval || state === "unknown");
    const calls = new Map(
      [...unfinished, ...this.#books.calls.recentApprovals()].map((call) => [call.id, call]),
    );
    return [...calls.values()].sort((a, b) => b.createdAtMs - a.createdAtMs).map((call) => this.#view(call));
  }

  detail(id: string): ApprovalDetail | null {
    const call = this.#books.find(id);
    if (!call?.summary) return null;
    const { calls } = this.#books;
    const prepared: Partial<Prepared> = JSON.parse(calls.body(call.id, "prepared") ?? "{}");
    return {
      approval: this.#view(call),
      arguments: calls.body(call.id, "arguments"),
      purpose: call.cause.purpose,
      sentence: prepared.summary,
      preview: prepared.preview,
      result: calls.body(call.id, "result"),
      message: call.refusal?.message,
    };
  }

  decide({ approval_id, decision, via }: DecisionRequest): Result<Approval> {
    const call = this.#books.find(approval_id);
    if (!call?.approval) return UNKNOWN_APPROVAL;
    if (this.#books.stops.locked) return LOCKED;
    if (!isEnabled(this.#books.settings, INTERFACE_NEEDS[via])) return INTERFACE_OFF;
    const decided = decideApproval(call, decision, via, Date.now());
    if (decided.ok) return ok(this.#view(this.#books.record(decided.value)));
    const attempt = { event_type: "approval.decision_refused", status: decided.code, reason: decided.reason };
    this.#books.note(call, { ...attempt, interface: via });
    return decided;
  }

  resolve(id: string, resolution: Resolution): Result<Approval> {
    const call = this.#books.find(id);
    if (!call) return UNKNOWN_APPROVAL;
    const resolved = resolveUnknown(call, resolution, Date.now());
    return resolved.ok ? ok(this.#view(this.#books.record(resolved.value))) : resolved;
  }

  setStops(change: Partial<Stops>): Result {
    const before = this.#books.stops;
    const after = changeStops(before, change);
    if (!after.ok) return after;
    this.#books.stops = after.value;
    for (const stop of ["locked", "paused", "held"] as const) {
      if (before[stop] === after.value[stop]) continue;
      const event_type = STOP_EVENTS[stop][after.value[stop] ? 1 : 0];
      this.#books.audit.append({ event_type, status: "success", workload_id: this.#books.settings.workload });
    }
    if (change.locked) this.#books.cancelWhere(() => true, LOCKED);
    for (const { id, state } of this.#books.unfinished()) {
      if (state === "approved") this.#books.outbox.add("run", id, Date.now());
    }
    return ok(null);
  }

  status(): LedgerStatus {
    const { workload, revision } = this.#books.settings;
    const unfinished = this.#books.unfinished();
    const count = (wanted: CallState): number => unfinished.filter(({ state }) => state === wanted).length;
    return {
      workload,
      revision,
      ...this.#books.stops,
      pending: count("pending"),
      running: count("running"),
      unknown: count("unknown"),
    };
  }

  #view(call: Call): Approval {
    return approvalOf(call, this.#books.settings);
  }
}
