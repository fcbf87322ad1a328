import { Cron } from "croner";

/** It throws for a pattern or time zone that is not valid, and gives undefined for one that never comes. */
export function nextRunMs(pattern: string, timezone: string, afterMs: number): number | undefined {
  return new Cron(pattern, { timezone }).nextRun(new Date(afterMs))?.getTime();
}
