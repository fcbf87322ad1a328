import type { FC } from "hono/jsx";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../shared/platform/time.ts";

/** A length of time, rounded down to what matters at a glance. */
export function roughly(ms: number): string {
  if (ms < MINUTE_MS) return "under a minute";
  if (ms < 2 * HOUR_MS) return `${Math.floor(ms / MINUTE_MS)} min`;
  return ms < 2 * DAY_MS ? `${Math.floor(ms / HOUR_MS)} h` : `${Math.floor(ms / DAY_MS)} days`;
}

/** A timestamp in UTC. The script rewrites it in the browser's own zone. */
export const Moment: FC<{ at: string }> = ({ at }) => (
  <time datetime={at} data-local>{`${at.slice(0, 19).replace("T", " ")} UTC`}</time>
);

export const Ago: FC<{ at: string }> = ({ at }) => {
  const ms = Date.now() - Date.parse(at);
  return <time datetime={at}>{ms < MINUTE_MS ? "just now" : `${roughly(ms)} ago`}</time>;
};
