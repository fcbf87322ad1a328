import type { AuditEvent } from "../../shared/audit/record.ts";
import { type Approval, approvalOf } from "../../shared/calls/approval.ts";
import { awaitsDispatch, type Call, cancel, expire, isOpen, isOverdue } from "../../shared/calls/call.ts";
import { eventOf } from "../../shared/calls/events.ts";
import type { AnnouncementsService, Stops } from "../../shared/calls/service.ts";
import type { HeimdallSettings } from "../../shared/calls/settings.ts";
import type { Refusal } from "../../shared/errors/result.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { SECOND_MS, within } from "../../shared/platform/time.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { AuditStream } from "../base/audit-stream.ts";
import { Cached } from "../base/cached.ts";
import type { Outbox } from "../base/outbox.ts";
import { CallStore } from "./call-store.ts";
import { Commits } from "./commits.ts";

/** How soon a write that a crash left `running` is noticed, if no request wakes the Ledger first. */
const WATCH_MS = 5 * SECOND_MS;

interface Parts {
  storage: DurableObjectStorage;
  settings: HeimdallSettings;
  memory: Memory;
  outbox: Outbox;
  audit: AuditStream;
  announcements?: AnnouncementsService;
}

/** The Ledger's state. A call changes only through `record`, so no change lacks its audit record or timer. */
export class Books {
  readonly settings: HeimdallSettings;
  readonly audit: AuditStream;
  readonly outbox: Outbox;
  readonly memory: Memory;
  readonly calls: CallStore;
  readonly commits: Commits;
  readonly #announces: boolean;
  readonly #stops = new Cached(
    () => this.memory.get<Stops>("stops") ?? { paused: false, locked: false, held: false },
  );
  readonly #endings = new Map<string, PromiseWithResolvers<void>>();

  constructor({ storage, settings, memory, outbox, audit, announcements }: Parts) {
    this.settings = settings;
    this.audit = audit;
    this.outbox = outbox;
    this.memory = memory;
    this.calls = new CallStore(storage.sql);
    this.commits = new Commits(storage);
    this.#announces = announcements !== undefined;

    outbox.handle("expire", () => void this.commits.now(() => this.unfinished()));
    if (announcements) {
      outbox.handle<Approval>(
        "announce",
        async ({ payload }) => void (await announcements.announce(envelope(payload))),
      );
    }
  }

  get stops(): Stops {
    return this.#stops.value;
  }

  set stops(stops: Stops) {
    this.memory.set("stops", stops);
    this.#stops.forget();
  }

  /** Call it inside a transaction. */
  record(call: Call, details?: Partial<AuditEvent>): Call {
    this.calls.save(call);
    this.note(call, details);
    if (call.risk !== "read" && (call.state === "pending" || call.state === "running")) {
      this.memory.set(`latest-write:${call.connector}`, call.id);
    }
    if (call.risk !== "read" || call.approval) this.#schedule(call);
    if (!isOpen(call)) {
      this.#endings.get(call.id)?.resolve();
      this.#endings.delete(call.id);
    }
    return call;
  }

  /** The audit record alone, for a call that nobody can ask about again. */
  note(call: Call, details?: Partial<AuditEvent>): void {
    this.audit.append({ ...eventOf(call, this.settings.workload), ...details });
  }

  isLatestWrite(call: Call): boolean {
    return this.memory.get<string>(`latest-write:${call.connector}`) === call.id;
  }

  /** An alarm can be late, so whoever looks at a call sees that it has expired. */
  current(call: Call): Call {
    const nowMs = Date.now();
    return isOverdue(call, nowMs) ? this.record(expire(call, nowMs)) : call;
  }

  find(id: string): Call | undefined {
    const call = this.calls.find(id);
    return call && this.commits.now(() => this.current(call));
  }

  unfinished(): Call[] {
    return this.calls
      .unfinished()
      .map((call) => this.current(call))
      .filter(({ state }) => state !== "expired");
  }

  /** Voids the approvals that have not been spent. */
  cancelWhere(applies: (call: Call) => boolean, why: Refusal): void {
    for (const call of this.unfinished()) {
      if (awaitsDispatch(call) && applies(call)) this.record(cancel(call, why, Date.now()));
    }
  }

  /** The call once it has ended, or as it stands after `waitMs`. */
  async ended(call: Call, waitMs: number): Promise<Call> {
    const latest = this.find(call.id) ?? call;
    if (!isOpen(latest) || waitMs === 0) return latest;
    const ending = this.#endings.get(call.id) ?? Promise.withResolvers<void>();
    this.#endings.set(call.id, ending);
    await within(waitMs, ending.promise);
    return this.find(call.id) ?? latest;
  }

  #schedule(call: Call): void {
    const { id, state, approval, changedAtMs } = call;
    if (approval && awaitsDispatch(call)) this.outbox.add("expire", id, approval.expiresAtMs);
    else this.outbox.cancel("expire", id);

    if (state === "approved") this.outbox.add("run", id, changedAtMs);
    else if (state !== "running") this.outbox.cancel("run", id);
    else if (!approval) this.outbox.add("run", id, changedAtMs + WATCH_MS);

    // The owner needs no message about a call made from the console, unless it went wrong.
    const concernsOwner =
      state === "unknown" || (approval && call.keyId && state !== "approved" && state !== "running");
    if (this.#announces && concernsOwner) {
      this.outbox.add("announce", `${id}:${state}`, changedAtMs, approvalOf(call, this.settings));
    }
  }
}
