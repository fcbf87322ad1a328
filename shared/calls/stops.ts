import { ok, type Refusal, type Result, refuse } from "../errors/result.ts";
import type { Stops } from "./service.ts";

const PAUSED = refuse("policy_denied", "paused", "The owner has paused all calls. Nothing ran.");
const HELD = refuse(
  "connector_unavailable",
  "held",
  "Pantheon is being updated. Nothing ran. Try again shortly.",
);
export const LOCKED = refuse(
  "policy_denied",
  "locked",
  "Pantheon is locked until the operator runs `pantheon unlock`.",
);

/** Why nothing may be sent now. */
export function stopRefusal({ paused, held }: Stops): Refusal | undefined {
  return paused ? PAUSED : held ? HELD : undefined;
}

/** Locking pauses too, and unlocking leaves the pause in place. */
export function changeStops(stops: Stops, change: Partial<Stops>): Result<Stops> {
  const next = { ...stops, ...change };
  if (next.locked && change.paused === false) return LOCKED;
  return ok({ ...next, paused: next.paused || next.locked });
}
