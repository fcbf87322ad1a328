import { ACTION_CHANGED, type Call, cancel, claim, settle } from "../../shared/calls/call.ts";
import { stopRefusal } from "../../shared/calls/stops.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import { highestOf } from "../../shared/knowledge/conventions.ts";
import { SESSION_ENDED, UNREACHABLE } from "../../shared/mcp/wire.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import { BUILT_IN_TOOLS } from "../../shared/tools/built-in-tools.ts";
import type { Outcome } from "../../shared/tools/connector.ts";
import type { Job, JobResult } from "../base/outbox.ts";
import { type Action, actionHash, prepareAction } from "./action.ts";
import type { Books } from "./books.ts";
import type { Catalogue, Tool } from "./catalogue.ts";

/** How often an approved call looks whether its connector is back, or the pause is over. */
const WAITING_POLL_MS = 2 * SECOND_MS;
const MAX_RECONCILE_ATTEMPTS = 6;

const INTERRUPTED: Outcome = { kind: "lost", reason: "interrupted" };

export interface Settled {
  call: Call;
  result?: string;
}

type Sendable = Pick<Action, "tool" | "arguments" | "prepared">;

/** The second half of a call: send it once, and record what came of it. */
export class Dispatcher {
  readonly #books: Books;
  readonly #catalogue: Catalogue;
  /** The calls that this instance is sending. A `running` call that is not here was interrupted. */
  readonly #inFlight = new Map<string, Promise<unknown>>();

  constructor(books: Books, catalogue: Catalogue) {
    this.#books = books;
    this.#catalogue = catalogue;
    books.outbox.handle("run", (job) => this.#job(job));
  }

  /** On wake: nothing is in flight, and the policy may be another. */
  recover(): void {
    for (const call of this.#books.calls.unfinished()) {
      if (call.state === "running" && !BUILT_IN_TOOLS.get(call.tool)?.idempotent)
        this.#settle(call, INTERRUPTED, true);
    }
    this.#books.cancelWhere(
      (call) => this.#catalogue.policy(call.tool)?.version !== call.policyVersion,
      ACTION_CHANGED,
    );
  }

  /** Sends a call that was admitted as `running`. */
  async runAllowed(call: Call, action: Action, stored: boolean): Promise<Settled> {
    const running = this.#runAllowed(call, action, stored);
    this.#inFlight.set(call.id, running);
    try {
      return await running;
    } finally {
      this.#inFlight.delete(call.id);
    }
  }

  async #runAllowed(call: Call, action: Action, stored: boolean): Promise<Settled> {
    let outcome = await this.#sendIfReady(call, action);
    // The server restarted, and turned the read away. It goes again once the tool is seen to be the same.
    if (call.risk === "read" && outcome.kind === "refused" && outcome.refusal === SESSION_ENDED)
      outcome = await this.#sendIfReady(call, action);
    // The `run` job finds out by the call's key what became of it.
    if (outcome.kind === "lost" && action.tool.idempotent) return { call };
    return this.#books.commits.soon(() => this.#settle(call, outcome, stored));
  }

  async #sendIfReady(call: Call, action: Action): Promise<Outcome> {
    const ready = await (call.risk === "read"
      ? this.#catalogue.confirm(action.tool)
      : this.#readyToWrite(action.tool));
    return ready.ok ? this.#send(call, action) : { kind: "refused", refusal: ready };
  }

  async #readyToWrite(tool: Tool): Promise<Result> {
    const reached = await this.#ping(tool);
    if (!reached.ok) return reached;
    // The ping may have reconnected, and the owner may have paused meanwhile.
    const confirmed = await this.#catalogue.confirm(tool);
    if (!confirmed.ok) return confirmed;
    return stopRefusal(this.#books.stops) ?? ok(null);
  }

  /** A refused connection and a lost reply look alike, so without a ping every outage would be `unknown`. */
  #ping({ connector, policy }: Tool): Promise<Result<unknown>> {
    return connector.ping(policy.upstreamName).catch(() => UNREACHABLE);
  }

  async #job({ key, attempts }: Job): Promise<JobResult> {
    await this.#inFlight.get(key)?.catch(() => {});
    const call = this.#books.find(key);
    if (call?.state === "approved") return this.#runApproved(call);
    return call?.state === "running" ? this.#reconcile(call, attempts) : undefined;
  }

  async #runApproved(approved: Call): Promise<JobResult> {
    const later = (): JobResult => ({ againAtMs: Date.now() + WAITING_POLL_MS });
    if (stopRefusal(this.#books.stops)) return later();
    const action = await this.#prepareAgain(approved);
    if (!action.ok && action.code === "connector_unavailable") return later();

    // Much was awaited, so the call is read again. Only one claim can find it still `approved`.
    const call = this.#books.commits.now(() => {
      const latest = this.#books.calls.find(approved.id);
      if (latest?.state !== "approved" || stopRefusal(this.#books.stops)) return undefined;
      return this.#books.record(
        action.ok ? claim(latest, actionHash(action.value), Date.now()) : cancel(latest, action, Date.now()),
      );
    });
    if (!call) return later();
    if (!action.ok || call.state !== "running") return undefined;

    const outcome = await this.#send(call, action.value);
    if (outcome.kind === "lost" && action.value.tool.idempotent) return "retry";
    this.#books.commits.now(() => this.#settle(call, outcome, true));
    return undefined;
  }

  async #prepareAgain(call: Call): Promise<Result<Action>> {
    const tool = await this.#catalogue.find(call.tool, { fresh: true, asOwner: true });
    if (!tool.ok) return tool;
    const reached = await this.#ping(tool.value);
    const confirmed = reached.ok ? await this.#catalogue.confirm(tool.value) : reached;
    if (!confirmed.ok) return confirmed;
    return prepareAction(tool.value, this.#frozen(call).arguments, call.cause);
  }

  /** A call that was interrupted goes out again only if its tool keeps its own idempotency. */
  async #reconcile(call: Call, attempts: number): Promise<JobResult> {
    const tool = await this.#catalogue.find(call.tool, { asOwner: true });
    let outcome = INTERRUPTED;
    if (tool.ok && tool.value.idempotent) {
      if (stopRefusal(this.#books.stops)) return { againAtMs: Date.now() + WAITING_POLL_MS };
      outcome = await this.#send(call, { tool: tool.value, ...this.#frozen(call) });
      // An outage now says nothing about the first attempt.
      if (outcome.kind === "refused" && outcome.refusal.code === "connector_unavailable")
        outcome = INTERRUPTED;
      if (outcome.kind === "lost" && attempts < MAX_RECONCILE_ATTEMPTS) return "retry";
    }
    this.#books.commits.now(() => this.#settle(call, outcome, true));
    return undefined;
  }

  #frozen({ id }: Call): Omit<Sendable, "tool"> {
    const { calls } = this.#books;
    return {
      arguments: JSON.parse(calls.body(id, "arguments") ?? ""),
      prepared: JSON.parse(calls.body(id, "prepared") ?? ""),
    };
  }

  /** The output gate holds this back until the record that made the call `running` is on disk. */
  async #send(call: Call, { tool, arguments: args, prepared }: Sendable): Promise<Outcome> {
    try {
      const dispatch = { callId: call.id, cause: call.cause, risk: call.risk, facts: prepared.facts };
      return await tool.connector.call(tool.policy.upstreamName, args, dispatch);
    } catch (error) {
      logFailure("Sending a call", error);
      return { kind: "lost", reason: "exception" };
    }
  }

  #settle(running: Call, outcome: Outcome, stored: boolean): Settled {
    const call = settle(running, outcome, Date.now());
    const answer = outcome.kind === "answered" ? outcome : undefined;
    const details = answer && {
      result_hash: sha256(answer.result),
      result_classification: answer.classification ?? highestOf(this.#books.settings.classifications),
      // An upstream that names no user knows us by the connector's credential.
      downstream_identity: answer.identity ?? call.connector,
    };
    if (stored) {
      if (answer) this.#books.calls.saveBody(call.id, "result", answer.result);
      this.#books.record(call, details);
    } else {
      this.#books.note(call, details);
    }
    return { call, result: answer?.result };
  }
}
