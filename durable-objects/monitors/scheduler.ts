import type { MonitorDefinition } from "../../shared/monitors/monitor.ts";
import { nextRunMs } from "../../shared/platform/cron.ts";
import type { JobResult } from "../base/outbox.ts";
import type { Checker } from "./checker.ts";
import type { Parts } from "./parts.ts";
import { MAX_AT_ONCE } from "./turns.ts";

const SPACING_MS = 250;

/** An edited schedule gets a job of its own, and the old one ends when it next comes due. */
function jobKeyOf({ monitor_id, schedule, timezone }: MonitorDefinition): string {
  return `${monitor_id} ${timezone} ${schedule}`;
}

export function nextCheckMs({ enabled, schedule, timezone }: MonitorDefinition): number | undefined {
  return enabled && schedule ? nextRunMs(schedule, timezone, Date.now()) : undefined;
}

/** Runs each monitor's check when its schedule says so. */
export class Scheduler {
  readonly #parts: Parts;
  readonly #checker: Checker;
  #running = 0;
  #deferredUntilMs = 0;

  constructor(parts: Parts, checker: Checker) {
    this.#parts = parts;
    this.#checker = checker;
  }

  start(): void {
    this.#parts.outbox.handle("check", ({ key }) => this.#check(key));
  }

  /** A job that is already there keeps its earlier time, so what came due during an outage runs once. */
  arm(): void {
    for (const monitor of this.#parts.settings.monitors) {
      const nextMs = nextCheckMs(monitor);
      if (nextMs !== undefined) this.#parts.outbox.add("check", jobKeyOf(monitor), nextMs);
    }
  }

  async #check(key: string): Promise<JobResult> {
    const monitor = this.#parts.settings.monitors.find((candidate) => jobKeyOf(candidate) === key);
    if (!monitor?.enabled) return undefined;
    // Many monitors come due on the hour, and one alarm may make only so many subrequests.
    if (this.#running >= MAX_AT_ONCE) {
      this.#deferredUntilMs = Math.max(this.#deferredUntilMs, Date.now()) + SPACING_MS;
      return { againAtMs: this.#deferredUntilMs };
    }
    this.#running++;
    await this.#checker.run(monitor).finally(() => this.#running--);
    const againAtMs = nextCheckMs(monitor);
    return againAtMs === undefined ? undefined : { againAtMs };
  }
}
