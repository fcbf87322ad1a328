import { NOT_FOUND } from "../../shared/errors/error.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { INTERNAL_ERROR, ok, type Refusal, type Result, refuse } from "../../shared/errors/result.ts";
import { HERMES_UNREACHABLE } from "../../shared/hermes/api.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { timestamp } from "../../shared/platform/time.ts";
import { SESSIONS_PER_PAGE, type Session } from "../../shared/transcripts/hermes-sessions.ts";
import { bySession, type EntriesBySession, identify } from "../../shared/transcripts/identity.ts";
import type { PassReport, TranscriptStatus } from "../../shared/transcripts/service.ts";
import type { JobResult } from "../base/outbox.ts";
import type { Conversations } from "./conversations.ts";
import type { Parts } from "./parts.ts";
import type { Publisher, Step } from "./publisher.ts";

/** The last conversation of a step can go over this by its own reads, and the step still stays under 40. */
const STEP_BUDGET = 20;
const MAX_SESSIONS = 200_000;
/** One conversation that hangs does not end a pass, but an outage does. */
const MAX_SILENCES_IN_A_ROW = 3;

const NO_CANARY = refuse(
  "validation_failed",
  NOT_FOUND,
  "Hermes lists no conversation of yours with that session id.",
);

interface Pass {
  number: number;
  canary?: string;
  /** Absent once Hermes' whole list has been read. */
  listOffset?: number;
  silences: number;
  report: PassReport;
}

/** One pass at a time over Hermes' conversations, as a job that goes on after a crash. */
export class Passes {
  readonly #parts: Parts;
  readonly #conversations: Conversations;
  readonly #publisher: Publisher;
  readonly #waiters: ((result: Result<PassReport>) => void)[] = [];

  constructor(parts: Parts, conversations: Conversations, publisher: Publisher) {
    this.#parts = parts;
    this.#conversations = conversations;
    this.#publisher = publisher;
  }

  /** An export that meets a pass under way joins it, so two at once are one observation. */
  async run(canary?: string): Promise<Result<PassReport>> {
    const { storage, memory, outbox } = this.#parts;
    while (this.#current() && this.#current()?.canary !== canary) await this.#ended();
    storage.transactionSync(() => {
      outbox.add("pass", "", Date.now());
      if (this.#current()) return;
      const number = (memory.get<number>("passes") ?? 0) + 1;
      const report = {
        listed: 0,
        fetched: 0,
        published: 0,
        waiting: 0,
        deferred: 0,
        gaps: 0,
        not_owner: 0,
        failed: 0,
      };
      memory.set("passes", number);
      this.#save({ number, canary, listOffset: 0, silences: 0, report });
    });
    return this.#ended();
  }

  last(): TranscriptStatus["last_pass"] {
    return this.#parts.memory.get("last-pass") ?? null;
  }

  abandon(): void {
    this.#save(null);
  }

  async step(): Promise<JobResult> {
    const pass = this.#current();
    if (!pass) return undefined;
    let done: Result<boolean>;
    try {
      done = pass.listOffset === undefined ? await this.#readSome(pass) : await this.#listSome(pass);
    } catch (error) {
      logFailure("A transcript pass", error);
      done = INTERNAL_ERROR;
    }
    if (done.ok && !done.value) return { againAtMs: Date.now() };
    this.#end(pass, done.ok ? undefined : done);
    return undefined;
  }

  async #listSome(pass: Pass): Promise<Result<boolean>> {
    const { env, storage } = this.#parts;
    const map = bySession(await env.HERMES.conversations(envelope(null)));
    for (let budget = STEP_BUDGET; budget > 0 && pass.listOffset !== undefined; budget--) {
      const page = await env.HERMES.sessions(envelope({ offset: pass.listOffset }));
      if (!page.ok) return page;
      const { sessions, unreadable, hasMore } = page.value;
      const { canary, report } = pass;
      const wanted = sessions.filter(
        ({ id, _lineage_root_id }) => !canary || [id, _lineage_root_id].includes(canary),
      );
      const offset = pass.listOffset + Math.min(sessions.length + unreadable, SESSIONS_PER_PAGE);
      if (hasMore && offset >= MAX_SESSIONS) {
        return refuse(
          "connector_unavailable",
          "too_many_sessions",
          `Hermes lists more than ${MAX_SESSIONS} sessions. Prune them there.`,
        );
      }
      storage.transactionSync(() => {
        for (const session of wanted) this.#note(session, map, pass);
        if (!canary) report.failed += unreadable;
        pass.listOffset = hasMore && !(canary && wanted.length > 0) ? offset : undefined;
        this.#save(pass);
      });
      if (canary && pass.listOffset === undefined && report.listed === 0) return NO_CANARY;
    }
    return ok(false);
  }

  /** Decides from the list alone whether a conversation's messages need reading. */
  #note(session: Session, map: EntriesBySession, { number, canary, report }: Pass): void {
    const { allowlist, owner, quietPeriodMs } = this.#parts.settings;
    const identity = identify(session, map, { allowlist, ownerId: owner.id, byHand: canary !== undefined });
    if (identity === "not_owner") report.not_owner++;
    if (typeof identity === "string") return;

    const { busy, ...identified } = identity;
    const stored = this.#conversations.find(identity.key) ?? this.#conversations.inSession(session.id);
    if (stored?.dueInPass === number) return;
    report.listed++;
    const { id, message_count, last_active } = session;
    const listing = JSON.stringify([id, message_count, last_active, identity.ambiguous, quietPeriodMs]);
    const isUnchanged = stored?.listing === listing && (message_count ?? last_active ?? null) !== null;
    if (busy || (isUnchanged && Date.now() < (stored.readAgainAtMs ?? Infinity))) {
      if (stored?.held) report.deferred++;
      else if (busy || stored?.readAgainAtMs !== undefined) report.waiting++;
      return;
    }
    this.#conversations.save({
      position: 0,
      dropped: [],
      parentId: session._lineage_root_id ? undefined : (session.parent_session_id ?? undefined),
      startedAt: session.started_at,
      ...stored,
      ...identified,
      key: stored?.key ?? identity.key,
      sessionId: id,
      listing,
      dueInPass: number,
      // Should this pass end early, the next one reads it.
      readAgainAtMs: 0,
    });
  }

  async #readSome(pass: Pass): Promise<Result<boolean>> {
    const { report } = pass;
    const step: Step = {
      pass: pass.number,
      budget: STEP_BUDGET,
      onPublished: (gaps) => {
        report.published++;
        report.gaps += gaps;
        this.#save(pass);
      },
    };
    while (step.budget > 0) {
      const due = this.#conversations.nextDue(pass.number);
      if (!due) return ok(true);
      const visited = await this.#publisher.visit(due, step);
      pass.silences = !visited.ok && visited.reason === HERMES_UNREACHABLE.reason ? pass.silences + 1 : 0;
      if (!visited.ok) report.failed++;
      else if (visited.value !== "unfinished") report.fetched++;
      if (visited.ok && (visited.value === "waiting" || visited.value === "deferred"))
        report[visited.value]++;
      if (pass.silences === MAX_SILENCES_IN_A_ROW) return HERMES_UNREACHABLE;
    }
    this.#save(pass);
    return ok(false);
  }

  #end({ report }: Pass, refusal?: Refusal): void {
    const { storage, memory, audit } = this.#parts;
    storage.transactionSync(() => {
      this.#save(null);
      memory.set("last-pass", { ...report, ended_at: timestamp(Date.now()), error: refusal?.message });
      audit.append({
        event_type: "transcript.pass",
        status: refusal ? "failed" : "succeeded",
        reason: refusal?.reason,
        count: report.published,
      });
    });
    for (const resolve of this.#waiters.splice(0)) resolve(refusal ?? ok(report));
  }

  #ended(): Promise<Result<PassReport>> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  #current(): Pass | undefined {
    return this.#parts.memory.get<Pass | null>("pass") ?? undefined;
  }

  #save(pass: Pass | null): void {
    this.#parts.memory.set("pass", pass);
  }
}
