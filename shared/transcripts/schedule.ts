import type { RunKind } from "./settings.ts";

/** `idle` found nothing for Muninn to do, and `skipped` met a pause. */
export type RunState =
  "queued" | "starting" | "running" | "completed" | "failed" | "unknown" | "idle" | "skipped";

export interface Run {
  run_id: string;
  kind: RunKind;
  state: RunState;
  queued_at: string;
  started_at?: string;
  ended_at?: string;
  hermes_run_id?: string;
  /** What went wrong on the way, in our own words. */
  problems: string[];
}

export function isOpen({ state }: Run): boolean {
  return state === "queued" || state === "starting" || state === "running";
}

/** Since when something that should move has stood at one place. */
export interface Standstill {
  place: string;
  sinceMs: number;
  reported: boolean;
}

/** `place` is null while nothing waits. `report` is true once for each standstill that lasts too long. */
export function watch(
  before: Standstill | null,
  place: string | null,
  nowMs: number,
  limitMs: number,
): { standstill: Standstill | null; report: boolean } {
  if (place === null) return { standstill: null, report: false };
  if (before?.place !== place)
    return { standstill: { place, sinceMs: nowMs, reported: false }, report: false };
  const report = !before.reported && nowMs - before.sinceMs >= limitMs;
  return { standstill: { ...before, reported: before.reported || report }, report };
}
