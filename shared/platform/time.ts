export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const UNIT_MS = { ms: 1, s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS } as const;

export function timestamp(ms: number): string {
  return new Date(ms).toISOString();
}

/** For a message to the owner: `2027-01-31 09:05 UTC`. */
export function readableTime(ms: number): string {
  return `${timestamp(ms).slice(0, 16).replace("T", " ")} UTC`;
}

/** `90s`, `30m`, `7d` or `0`, in milliseconds. */
export function parseDuration(text: string): number | undefined {
  if (text === "0") return 0;
  const [, count, unit] = /^(\d+) ?(ms|s|m|h|d)$/.exec(text.trim().toLowerCase()) ?? [];
  return unit ? Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS] : undefined;
}

/** The promise's value, or undefined once `ms` have passed. The work itself goes on. */
export async function within<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const deadline = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), ms);
  });
  try {
    return await Promise.race([work, deadline]);
  } finally {
    clearTimeout(timer);
  }
}
