import type { Rate } from "../manifest/fields.ts";

/**
 * A leaky bucket kept as one number: the time at which it will be empty again.
 * Gives that time after one more request, or null if the bucket is full.
 */
export function spend(rate: Rate, emptyAtMs: number, nowMs: number): number | null {
  const backlogMs = Math.max(emptyAtMs - nowMs, 0);
  const costMs = rate.perMs / rate.count;
  // Half a request of slack absorbs rounding, so that exactly `count` fit in a burst.
  return backlogMs + costMs / 2 > rate.perMs ? null : nowMs + backlogMs + costMs;
}
