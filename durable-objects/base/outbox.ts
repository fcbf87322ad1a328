import { logFailure } from "../../shared/errors/log.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/platform/time.ts";

/** While a job runs, an alarm stays this close: it keeps the object in memory, and wakes it after a crash. */
const HEARTBEAT_MS = 5 * SECOND_MS;
const MAX_BACKOFF_MS = 5 * MINUTE_MS;
const MAX_RUNNING_JOBS = 32;

export interface Job<Payload = null> {
  key: string;
  payload: Payload;
  /** How many runs in a row have thrown or asked for a retry. */
  attempts: number;
}

/** Nothing ends the job. `retry`, like an exception, runs it again with backoff. */
export type JobResult = undefined | "retry" | { againAtMs: number };

type Handler = (job: Job<never>) => JobResult | Promise<JobResult>;

type Row = { kind: string; key: string; payload: string; due_at: number; attempts: number };

export function backoffMs(attempts: number, maxMs = MAX_BACKOFF_MS): number {
  return Math.min(SECOND_MS * 2 ** attempts, maxMs);
}

/**
 * Every timer, retry and long job: rows in SQL, driven by the object's one alarm. A job is added in the
 * transaction that makes it necessary, and runs at least once. Jobs with different keys run side by side.
 */
export class Outbox {
  readonly #storage: DurableObjectStorage;
  readonly #handlers = new Map<string, Handler>();
  /** The jobs under way. One that is added again meanwhile has the time at which it is next due. */
  readonly #running = new Map<string, number | undefined>();
  #armQueued = false;
  #ranAtMs = 0;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  /** Jobs of a kind with no handler wait, which is how a disabled capability's timers do nothing. */
  handle<Payload = null>(kind: string, handler: (job: Job<Payload>) => JobResult | Promise<JobResult>): void {
    this.#handlers.set(kind, handler);
    this.#armSoon();
  }

  /** Adding a job that is already there keeps its payload, and the earlier of the two times. */
  add(kind: string, key: string, dueAtMs: number, payload: unknown = null): void {
    const id = `${kind} ${key}`;
    if (this.#running.has(id)) this.#running.set(id, Math.min(this.#running.get(id) ?? dueAtMs, dueAtMs));
    this.#storage.sql.exec(
      `INSERT INTO jobs (kind, key, payload, due_at) VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET due_at = excluded.due_at WHERE excluded.due_at < due_at`,
      kind,
      key,
      JSON.stringify(payload),
      Math.ceil(dueAtMs),
    );
    // Also when the job was there already: the runtime drops an alarm that has failed too often.
    this.#armSoon();
  }

  cancel(kind: string, key: string): void {
    this.#storage.sql.exec("DELETE FROM jobs WHERE kind = ? AND key = ?", kind, key);
  }

  /** Starts what is due, and awaits none of it: alarms run one at a time, so a slow job would hold up the rest. */
  runDue(): void {
    this.#ranAtMs = Date.now();
    for (const row of this.#waiting()) {
      if (row.due_at <= this.#ranAtMs && this.#running.size < MAX_RUNNING_JOBS) void this.#run(row);
    }
    this.#armSoon();
  }

  #waiting(): Row[] {
    return this.#storage.sql
      .exec<Row>(
        `SELECT * FROM jobs INDEXED BY jobs_by_due_at WHERE kind IN (SELECT value FROM json_each(?))
         ORDER BY due_at LIMIT ${MAX_RUNNING_JOBS + 1}`,
        JSON.stringify([...this.#handlers.keys()]),
      )
      .toArray()
      .filter(({ kind, key }) => !this.#running.has(`${kind} ${key}`));
  }

  async #run({ kind, key, payload, attempts }: Row): Promise<void> {
    const id = `${kind} ${key}`;
    this.#running.set(id, undefined);
    let result: JobResult;
    try {
      result = await this.#handlers.get(kind)?.({ key, payload: JSON.parse(payload) as never, attempts });
    } catch (error) {
      logFailure(`The ${kind} job`, error);
      result = "retry";
    }
    const askedMs = result === "retry" ? Date.now() + backoffMs(attempts) : result?.againAtMs;
    const dueAtMs = Math.min(askedMs ?? Infinity, this.#running.get(id) ?? Infinity);
    this.#running.delete(id);
    if (dueAtMs === Infinity) {
      this.cancel(kind, key);
    } else {
      this.#storage.sql.exec(
        "UPDATE jobs SET due_at = ?, attempts = ? WHERE kind = ? AND key = ?",
        Math.ceil(dueAtMs),
        result === "retry" ? attempts + 1 : 0,
        kind,
        key,
      );
    }
    this.#armSoon();
  }

  /** After the current transaction, which may yet roll back, but before anything is flushed to disk. */
  #armSoon(): void {
    if (this.#armQueued) return;
    this.#armQueued = true;
    queueMicrotask(() => {
      this.#armQueued = false;
      const nextMs = this.#running.size < MAX_RUNNING_JOBS ? this.#waiting()[0]?.due_at : undefined;
      const atMs = Math.min(
        nextMs ?? Infinity,
        this.#running.size > 0 ? Date.now() + HEARTBEAT_MS : Infinity,
      );
      // The runtime takes the time of the alarm that is ringing for no change, and would never ring again.
      if (atMs < Infinity) void this.#storage.setAlarm(Math.max(atMs, this.#ranAtMs + 1));
    });
  }
}
