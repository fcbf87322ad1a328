import type { FC } from "hono/jsx";
import type { ActionStatus } from "../../../shared/audit/history.ts";

interface Standing {
  label: string;
  tone: string;
}

export const STATUSES: Record<ActionStatus, Standing> = {
  success: { label: "Done", tone: "good" },
  failure: { label: "Failed", tone: "bad" },
  refused: { label: "Refused", tone: "bad" },
  pending: { label: "Pending", tone: "warn" },
  approved: { label: "Approved", tone: "good" },
  running: { label: "Running", tone: "good" },
  denied: { label: "Denied", tone: "muted" },
  expired: { label: "Expired", tone: "muted" },
  cancelled: { label: "Cancelled", tone: "muted" },
  unknown: { label: "Outcome unknown", tone: "bad" },
};

/** `key.issued` and `rate_limited` as words. */
export function inWords(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replace(/[._]/g, " ");
}

/** Events that are not calls have words of their own. */
const STANDINGS = new Map<string, Standing>([
  ...Object.entries(STATUSES),
  ["succeeded", STATUSES.success],
  ["failed", STATUSES.failure],
]);

export function standingOf(status: string): Standing {
  return STANDINGS.get(status) ?? { label: inWords(status), tone: "muted" };
}

export const StatusBadge: FC<{ status: string }> = ({ status }) => {
  const { label, tone } = standingOf(status);
  return <span class={`badge ${tone}`}>{label}</span>;
};
