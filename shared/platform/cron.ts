import { Cron } from "croner";

export const CRON_ADVICE = 'write five cron fields, like "0 * * * *" for every hour';

export function cronProblem(pattern: string, timezone = "UTC"): string | undefined {
  try {
    return nextRunMs(pattern, timezone, Date.now()) === undefined ? "this date never comes" : undefined;
  } catch {
    return CRON_ADVICE;
  }
}

/** It throws for a pattern or time zone that is not valid, and gives undefined for one that never comes. */
export function nextRunMs(pattern: string, timezone: string, afterMs: number): number | undefined {
  return new Cron(pattern, { timezone }).nextRun(new Date(afterMs))?.getTime();
}
