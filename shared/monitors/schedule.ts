import { nextRunMs } from "../platform/cron.ts";

/** Five fields cannot say more often than once a minute, which is what bounds a schedule. */
const BOUNDED = /^(\S+(\s+\S+){4}|@[a-z]+)$/i;

export function scheduleProblem(schedule: string): string | undefined {
  const advice = 'write five cron fields, like "0 * * * *" for every hour';
  if (!BOUNDED.test(schedule)) return advice;
  try {
    return nextRunMs(schedule, "UTC", Date.now()) === undefined ? "this date never comes" : undefined;
  } catch {
    return advice;
  }
}

export function isTimezone(timeZone: string): boolean {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone !== "";
  } catch {
    return false;
  }
}
