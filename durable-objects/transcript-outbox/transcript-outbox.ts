import { TRANSCRIPT_OUTBOX_MIGRATIONS } from "../../migrations/transcript-outbox/index.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { timestamp } from "../../shared/platform/time.ts";
import {
  type Checkpoint,
  type CommitRequest,
  commit,
  FIRST_HANDOFF,
  type HandoffState,
  type LeaseRequest,
  liveLease,
  type Moment,
  takeLease,
} from "../../shared/transcripts/handoff.ts";
import {
  type Backlog,
  type DropRequest,
  type LeaseAnswer,
  type PassReport,
  TRANSCRIPTS_OFF,
  type TranscriptStatus,
} from "../../shared/transcripts/service.ts";
import type { TranscriptSettings } from "../../shared/transcripts/settings.ts";
import { PantheonObject } from "../base/pantheon-object.ts";
import { Conversations } from "./conversations.ts";
import type { OutboxEnv } from "./parts.ts";
import { Passes } from "./passes.ts";
import { Publisher } from "./publisher.ts";
import { Shelf } from "./shelf.ts";

/** The exporter's cursors, the chain of manifests, the lease and Muninn's checkpoint. */
export class TranscriptOutbox extends PantheonObject<TranscriptSettings, OutboxEnv> {
  readonly #isOn: boolean = isEnabled(this.settings, "transcripts");
  readonly #conversations: Conversations;
  readonly #shelf: Shelf;
  readonly #passes: Passes;

  constructor(ctx: DurableObjectState, env: OutboxEnv) {
    super(ctx, env, "outbox", TRANSCRIPT_OUTBOX_MIGRATIONS);
    const { settings, memory, outbox, audit } = this;
    const parts = { storage: ctx.storage, env, settings, memory, outbox, audit };
    this.#conversations = new Conversations(parts);
    this.#shelf = new Shelf(parts);
    this.#passes = new Passes(
      parts,
      this.#conversations,
      new Publisher(parts, this.#conversations, this.#shelf),
    );
    this.holdsWork = () => this.#shelf.head().sequence > 0;
    this.afterRestore = () => {
      memory.set("handoff", { ...this.#handoff(), lease: null });
      this.#passes.abandon();
    };
    if (!this.#isOn) return;
    outbox.handle("pass", () => this.#passes.step());
    outbox.handle("prune", () => this.#shelf.prune());
    outbox.add("prune", "", Date.now());
  }

  ping(): Result {
    return this.#isOn ? ok(null) : TRANSCRIPTS_OFF;
  }

  async export(canary?: string): Promise<Result<PassReport>> {
    return this.#isOn ? this.#passes.run(canary) : TRANSCRIPTS_OFF;
  }

  drop(request: DropRequest): Result<DropRequest> {
    return this.#whileOn(() => this.#conversations.drop(request));
  }

  lease(workload: string, request: Envelope<LeaseRequest>): Result<LeaseAnswer> {
    return this.#whileOn<LeaseAnswer>(() => {
      const moment = this.#moment(workload);
      const terms = { reference: newId("lease"), lengthMs: this.settings.leaseMs };
      const taken = takeLease(this.#handoff(), request.payload, moment, terms);
      if (!taken.ok) return taken;
      const { lease } = taken.value;
      if (!lease || !moment.next) return ok({ lease_reference: null, expires_at: null, manifest: null });
      this.#record(taken.value, "transcript.leased", moment, request);
      return ok({
        lease_reference: lease.reference,
        expires_at: timestamp(lease.expiresAtMs),
        manifest: moment.next,
      });
    });
  }

  async read(hash: string): Promise<Result<string>> {
    return this.#isOn ? this.#shelf.read(hash) : TRANSCRIPTS_OFF;
  }

  commit(workload: string, request: Envelope<CommitRequest>): Result<Checkpoint> {
    return this.#whileOn(() => {
      const before = this.#handoff();
      const moment = this.#moment(workload);
      const after = commit(before, request.payload, moment);
      if (!after.ok) return after;
      if (after.value !== before) {
        this.#shelf.markCommitted(request.payload.sequence, moment.nowMs);
        this.#record(after.value, "transcript.committed", moment, request);
      }
      return ok(after.value.checkpoint);
    });
  }

  backlog(): Backlog {
    const { committed_sequence } = this.#handoff().checkpoint;
    return { count: this.#shelf.head().sequence - committed_sequence, committed_sequence };
  }

  deferredCount(): number {
    return this.#conversations.deferredCount();
  }

  status(): TranscriptStatus {
    const handoff = this.#handoff();
    const lease = liveLease(handoff, Date.now());
    return {
      checkpoint: handoff.checkpoint,
      backlog: this.backlog().count,
      lease: lease ? { workload: lease.workload, expires_at: timestamp(lease.expiresAtMs) } : null,
      last_pass: this.#passes.last(),
      deferred_count: this.#conversations.deferredCount(),
      deferred: this.#conversations.deferred(),
      gaps: this.#conversations.gaps(),
    };
  }

  /** Nothing is awaited between reading and writing, so only one caller wins. */
  #whileOn<Value>(transaction: () => Result<Value>): Result<Value> {
    return this.#isOn ? this.ctx.storage.transactionSync(transaction) : TRANSCRIPTS_OFF;
  }

  #handoff(): HandoffState {
    return this.memory.get<HandoffState>("handoff") ?? FIRST_HANDOFF;
  }

  #moment(workload: string): Moment {
    return {
      workload,
      nowMs: Date.now(),
      next: this.#shelf.at(this.#handoff().checkpoint.committed_sequence + 1),
    };
  }

  #record(
    state: HandoffState,
    eventType: string,
    moment: Moment,
    { request_id, task_id }: Envelope<unknown>,
  ): void {
    this.memory.set("handoff", state);
    this.audit.append({
      event_type: eventType,
      status: "succeeded",
      request_id,
      task_id,
      workload_id: moment.workload,
      subject_id: moment.next?.manifest_hash,
    });
  }
}
