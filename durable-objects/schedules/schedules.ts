import { SCHEDULES_MIGRATIONS } from "../../migrations/schedules/index.ts";
import type { Stops } from "../../shared/calls/service.ts";
import type { OwnerMessagesService } from "../../shared/channels/owner-messages.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { INTERNAL_ERROR, ok, type Refusal, type Result } from "../../shared/errors/result.ts";
import type { CaptureBacklogService } from "../../shared/monitors/backlog.ts";
import { nextRunMs } from "../../shared/platform/cron.ts";
import { type Envelope, envelope } from "../../shared/platform/envelope.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { SECOND_MS, timestamp } from "../../shared/platform/time.ts";
import {
  isOpen,
  type Run,
  type RunState,
  type Standstill,
  watch,
} from "../../shared/transcripts/schedule.ts";
import {
  type ExporterService,
  type MuninnRunsService,
  SCHEDULES_OFF,
} from "../../shared/transcripts/service.ts";
import {
  RUN_KINDS,
  type RunKind,
  type ScheduleSettings,
  type ScheduleTerms,
} from "../../shared/transcripts/settings.ts";
import type { JobResult } from "../base/outbox.ts";
import { MAIN, type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";

const RUNS_KEPT = 200;
const HELD_POLL_MS = SECOND_MS;
const MIN_POLL_MS = 100;
const MAX_POLL_MS = 30 * SECOND_MS;

interface SchedulesEnv extends ObjectEnv {
  LEDGER: { getByName(name: string): { status(): Promise<Stops> } };
  EXPORTER: ExporterService;
  MUNINN: MuninnRunsService;
  MIMIR: { reindex(request: Envelope): Promise<void> };
  OWNER?: OwnerMessagesService;
  CAPTURES?: CaptureBacklogService;
}

function asRefusal(error: unknown): Refusal {
  logFailure("A scheduled step", error);
  return INTERNAL_ERROR;
}

/** Muninn's hourly and nightly runs. One job works through them in order, so no two overlap. */
export class Schedules extends PantheonObject<ScheduleSettings, SchedulesEnv> {
  readonly #terms: ScheduleTerms | undefined;

  constructor(ctx: DurableObjectState, env: SchedulesEnv) {
    super(ctx, env, "schedules", SCHEDULES_MIGRATIONS);
    const terms = isEnabled(this.settings, "muninn-schedules") ? this.settings.schedules : undefined;
    this.#terms = terms;
    if (!terms) return;
    const { outbox, memory } = this;
    const nextMs = (kind: RunKind): number =>
      nextRunMs(terms.cron[kind], terms.timezone, Date.now()) ?? Number.MAX_SAFE_INTEGER;

    outbox.handle("tick", ({ key }) => {
      this.#queue(key as RunKind);
      return { againAtMs: nextMs(key as RunKind) };
    });
    outbox.handle("work", () => this.#work(terms));
    outbox.handle("watch", () => this.#watch(terms));
    outbox.handle<string>(
      "notify",
      async ({ key, payload: text }) => void (await env.OWNER?.notify(envelope({ key, text }))),
    );

    const arm = (): void => {
      const timetable = JSON.stringify([terms.cron, terms.timezone]);
      for (const kind of RUN_KINDS) {
        if (memory.get("timetable") !== timetable) outbox.cancel("tick", kind);
        outbox.add("tick", kind, nextMs(kind));
      }
      memory.set("timetable", timetable);
    };
    arm();
    this.afterRestore = arm;
  }

  runs(): Run[] {
    return this.sql
      .exec<{ record: string }>("SELECT record FROM runs ORDER BY position DESC")
      .toArray()
      .map(({ record }) => JSON.parse(record));
  }

  runNow(kind: RunKind): Result<Run> {
    return this.#terms ? ok(this.#queue(kind)) : SCHEDULES_OFF;
  }

  /** However many ticks a long run outlasts, one run of each kind follows it. */
  #queue(kind: RunKind): Run {
    return this.ctx.storage.transactionSync(() => {
      this.outbox.add("work", "", Date.now());
      this.outbox.add("watch", "", Date.now());
      const waiting = this.runs().find((run) => run.kind === kind && run.state === "queued");
      if (waiting) return waiting;
      this.sql.exec(
        `DELETE FROM runs WHERE position <= (SELECT max(position) FROM runs) - ${RUNS_KEPT} AND state NOT IN ('queued', 'starting', 'running')`,
      );
      return this.#save({
        run_id: newId("run"),
        kind,
        state: "queued",
        queued_at: timestamp(Date.now()),
        problems: [],
      });
    });
  }

  async #work(terms: ScheduleTerms): Promise<JobResult> {
    const run = this.runs().findLast(isOpen);
    if (!run) return undefined;
    if (run.state !== "queued") await this.#follow(run, terms);
    // A deploy holds calls back only briefly, and must not cost a whole night's run.
    else if ((await this.#stops()).held) return { againAtMs: Date.now() + HELD_POLL_MS };
    else await this.#begin(run);

    const { state, started_at = "" } = this.runs().findLast(isOpen) ?? { state: "queued" };
    if (state === "queued") return { againAtMs: Date.now() };
    const ageMs = Date.now() - Date.parse(started_at);
    return { againAtMs: Date.now() + Math.min(Math.max(ageMs / 4, MIN_POLL_MS), MAX_POLL_MS) };
  }

  /** All before the start of Muninn's profile is safe to do again after a crash. */
  async #begin(queued: Run): Promise<void> {
    if ((await this.#stops()).paused) return this.#end(queued, "skipped");
    const prepared = await this.#prepare(queued.kind).catch(asRefusal);
    const run = { ...queued, problems: prepared.ok ? [] : [prepared.message] };
    if (run.kind === "hourly") {
      this.#report(
        "export",
        prepared.ok ? null : "failing",
        `Transcripts cannot be exported. ${run.problems[0]}`,
      );
      const { transcripts, captures } = await this.#backlog();
      if (transcripts.count + captures.count === 0) return this.#end(run, prepared.ok ? "idle" : "failed");
    }
    if ((await this.#stops()).paused) return this.#end(run, "skipped");

    // Saved first: a run that may have started is never started again.
    const starting = this.#save({ ...run, state: "starting", started_at: timestamp(Date.now()) });
    const started = await this.env.MUNINN.start(envelope(run.kind));
    if (started.ok) this.#save({ ...starting, state: "running", hermes_run_id: started.value });
    else if (started.code !== "outcome_unknown") this.#end(starting, "failed", started.message);
  }

  async #prepare(kind: RunKind): Promise<Result<unknown>> {
    if (kind === "hourly") return this.env.EXPORTER.export(envelope(null));
    if (isEnabled(this.settings, "index")) await this.env.MIMIR.reindex(envelope(null));
    return ok(null);
  }

  async #follow(run: Run, { runTimeoutMs }: ScheduleTerms): Promise<void> {
    const isOverdue = Date.now() >= Date.parse(run.started_at ?? "") + runTimeoutMs;
    if (run.hermes_run_id === undefined) {
      // It cannot be asked after, so it is given all the time that a run may take.
      if (isOverdue) this.#end(run, "unknown", "Hermes did not say whether the run started.");
      return;
    }
    const status = await this.env.MUNINN.status(envelope(run.hermes_run_id));
    if (!status.ok || status.value === "running") {
      // Only Hermes' word that it has ended lets the next run start.
      if (isOverdue) await this.env.MUNINN.stop(envelope(run.hermes_run_id));
      return;
    }
    if (status.value === "completed") return this.#end(run, "completed");
    if (status.value === "lost") return this.#end(run, "unknown", "Hermes no longer knows the run.");
    this.#end(run, "failed", isOverdue ? "It was stopped after run_timeout." : "The run failed in Hermes.");
  }

  /** A job of its own, because a run that never ends is one of the ways in which a backlog stops moving. */
  async #watch({ runTimeoutMs }: ScheduleTerms): Promise<undefined> {
    const { transcripts, captures } = await this.#backlog();
    const isWatched = !(await this.#stops()).paused;
    const { state, run_id, started_at = "" } = this.runs().findLast(isOpen) ?? {};
    const isStuck = state === "running" && Date.now() >= Date.parse(started_at) + runTimeoutMs;
    this.#report(
      "transcripts",
      isWatched && transcripts.count > 0 ? String(transcripts.committed_sequence) : null,
      `Muninn's backlog is not moving. Transcript windows waiting: ${transcripts.count}.`,
    );
    this.#report(
      "captures",
      isWatched ? captures.oldest_event_id : null,
      `Muninn's backlog is not moving. Capture events waiting: ${captures.count}.`,
    );
    this.#report(
      "run",
      isStuck ? (run_id ?? null) : null,
      "Hermes does not confirm that Muninn's run has ended, so no other can start.",
    );
    return undefined;
  }

  #report(subject: string, place: string | null, text: string): void {
    const key = `standstill-${subject}`;
    const before = this.memory.get<Standstill | null>(key) ?? null;
    const { standstill, report } = watch(before, place, Date.now(), this.#terms?.stalledAfterMs ?? Infinity);
    this.ctx.storage.transactionSync(() => {
      this.memory.set(key, standstill);
      if (!report) return;
      this.outbox.add(
        "notify",
        `${key}-${standstill?.sinceMs}`,
        Date.now(),
        `${text} See \`pantheon transcripts status\`.`,
      );
      this.audit.append({ event_type: "schedule.stalled", status: "reported", reason: subject });
    });
  }

  async #backlog(): Promise<{
    transcripts: Awaited<ReturnType<ExporterService["backlog"]>>;
    captures: Awaited<ReturnType<CaptureBacklogService["backlog"]>>;
  }> {
    const readsCaptures =
      isEnabled(this.settings, "monitors") &&
      this.settings.tools.some(({ tool }) => tool === "captures.events");
    const captures = readsCaptures ? await this.env.CAPTURES?.backlog(envelope(null)) : undefined;
    return {
      transcripts: await this.env.EXPORTER.backlog(envelope(null)),
      captures: captures ?? { count: 0, oldest_event_id: null },
    };
  }

  #stops(): Promise<Stops> {
    return this.env.LEDGER.getByName(MAIN).status();
  }

  #end(run: Run, state: RunState, problem?: string): void {
    this.ctx.storage.transactionSync(() => {
      const problems = problem ? [...run.problems, problem] : run.problems;
      this.#save({ ...run, state, problems, ended_at: timestamp(Date.now()) });
      this.audit.append({
        event_type: `schedule.${run.kind}`,
        status: state,
        workload_id: this.settings.workload,
        subject_id: run.run_id,
      });
    });
  }

  #save(run: Run): Run {
    this.sql.exec(
      `INSERT INTO runs (run_id, state, record) VALUES (?, ?, ?)
       ON CONFLICT (run_id) DO UPDATE SET state = excluded.state, record = excluded.record`,
      run.run_id,
      run.state,
      JSON.stringify(run),
    );
    return run;
  }
}
