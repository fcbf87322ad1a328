import { LEDGER_MIGRATIONS } from "../../migrations/ledger/index.ts";
import type { Approval } from "../../shared/calls/approval.ts";
import type { Resolution } from "../../shared/calls/call.ts";
import { type Refused, type Reply, replyOf } from "../../shared/calls/reply.ts";
import type { CallRequest } from "../../shared/calls/request.ts";
import type {
  AnnouncementsService,
  ApprovalDetail,
  DecisionRequest,
  KeyRequest,
  LedgerStatus,
  ListedTool,
  Probe,
  Stops,
} from "../../shared/calls/service.ts";
import type { HeimdallSettings } from "../../shared/calls/settings.ts";
import type { Refusal, Result } from "../../shared/errors/result.ts";
import type { Identity, KeyRecord } from "../../shared/identity/credentials.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import type { Host, PastCall } from "../../shared/tools/connector.ts";
import { probeConnectors } from "../../shared/tools/connectors.ts";
import type { Acceptance, ToolChange, ToolReport } from "../../shared/tools/review.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";
import { Admission } from "./admission.ts";
import { Books } from "./books.ts";
import { Catalogue } from "./catalogue.ts";
import { Controls } from "./controls.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Door } from "./door.ts";
import { Pins } from "./pins.ts";
import { Review } from "./review.ts";
import { openSources } from "./sources.ts";
import { Upkeep } from "./upkeep.ts";

/** How long a repeat waits for the attempt that is already running. */
const REPEAT_WAIT_MS = 50 * SECOND_MS;

export interface LedgerEnv extends ObjectEnv {
  ANNOUNCEMENTS?: AnnouncementsService;
}

/** One workload's calls, approvals, keys and audit stream. */
export class Ledger extends PantheonObject<HeimdallSettings, LedgerEnv> {
  readonly #books: Books;
  readonly #host: Host;
  readonly #door: Door;
  readonly #catalogue: Catalogue;
  readonly #review: Review;
  readonly #admission: Admission;
  readonly #dispatcher: Dispatcher;
  readonly #controls: Controls;

  constructor(ctx: DurableObjectState, env: LedgerEnv) {
    super(ctx, env, "ledger", LEDGER_MIGRATIONS);
    const { settings, memory, outbox, audit, sql } = this;
    this.#books = new Books({
      storage: ctx.storage,
      settings,
      memory,
      outbox,
      audit,
      announcements: env.ANNOUNCEMENTS,
    });
    this.#host = { settings, env, memory, history: (id, waitMs = 0) => this.#history(id, waitMs) };
    this.#door = new Door(sql, this.#books);
    const pins = new Pins(sql);
    this.#catalogue = new Catalogue(this.#host, pins, openSources(this.#host, pins, this.#books));
    this.#review = new Review(this.#books, this.#catalogue, pins);
    this.#admission = new Admission(this.#books, this.#door, this.#catalogue);
    this.#dispatcher = new Dispatcher(this.#books, this.#catalogue);
    this.#controls = new Controls(this.#books);
    const upkeep = new Upkeep(sql, this.#books);
    this.holdsWork = () => upkeep.holdsWork();
    this.afterRestore = () => upkeep.afterRestore();
    this.#transact(() => this.#dispatcher.recover());
  }

  /** The whole of one call after authentication. `identity` is null when the owner calls. */
  async call(identity: Identity | null, request: CallRequest): Promise<Reply> {
    this.#books.commits.callsInFlight++;
    try {
      const admitted = await this.#admission.admit(identity, request);
      if (!admitted.ok) return admitted;
      if (admitted.action) {
        const { call, result } = await this.#dispatcher.runAllowed(
          admitted.call,
          admitted.action,
          admitted.stored,
        );
        if (call.state !== "running") return replyOf(call, result, request.request_id);
      }
      const waits = admitted.call.state === "running" || request.via === "owner";
      const call = await this.#books.ended(admitted.call, waits ? REPEAT_WAIT_MS : 0);
      return replyOf(call, this.#books.calls.body(call.id, "result"), request.request_id);
    } finally {
      this.#books.commits.callsInFlight--;
    }
  }

  /** For a request that is not a call: it checks revocation and spends the nonce. */
  enter(identity: Identity): Result {
    return this.#transact(() => this.#door.enter(identity, false));
  }

  refuseMalformed(identity: Identity, refusal: Refusal, requestId?: string): Refused {
    return this.#transact(() => this.#admission.refuseMalformed(identity, refusal, requestId));
  }

  countStrangers(count: number): void {
    this.#door.countStrangers(count);
  }

  tools(): Promise<ListedTool[]> {
    return this.#catalogue.list();
  }

  toolReport(): Promise<ToolReport[]> {
    return this.#review.report();
  }

  toolChanges(): ToolChange[] {
    return this.#review.changes();
  }

  acceptTool(acceptance: Acceptance): Result {
    return this.#transact(() => this.#review.accept(acceptance));
  }

  probe(): Promise<Probe[]> {
    return probeConnectors(this.#host);
  }

  approvals(): Approval[] {
    return this.#transact(() => this.#controls.approvals());
  }

  detail(id: string): ApprovalDetail | null {
    return this.#controls.detail(id);
  }

  decide(request: DecisionRequest): Result<Approval> {
    const decided = this.#transact(() => this.#controls.decide(request));
    this.outbox.runDue();
    return decided;
  }

  resolve(id: string, resolution: Resolution): Result<Approval> {
    return this.#transact(() => this.#controls.resolve(id, resolution));
  }

  setStops(change: Partial<Stops>): Result {
    return this.#transact(() => this.#controls.setStops(change));
  }

  status(): LedgerStatus {
    return this.#transact(() => this.#controls.status());
  }

  issueKey(request: KeyRequest): string {
    return this.#transact(() => this.#door.issue(request));
  }

  keys(): KeyRecord[] {
    return this.#door.keys();
  }

  revokeKey(keyId: string): boolean {
    return this.#transact(() => this.#door.revoke(keyId));
  }

  #transact<Value>(transaction: () => Value): Value {
    return this.ctx.storage.transactionSync(transaction);
  }

  async #history(id: string, waitMs: number): Promise<PastCall | undefined> {
    const found = this.#books.find(id);
    if (!found) return undefined;
    const call = await this.#books.ended(found, waitMs);
    const args = this.#books.calls.body(call.id, "arguments");
    return { call, arguments: args && JSON.parse(args), result: this.#books.calls.body(call.id, "result") };
  }
}
