import type { Stops } from "../../../shared/calls/service.ts";
import { ok, type Result } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { desks, type Env } from "../context.ts";

export async function setStops(env: Env, change: Partial<Stops>): Promise<Result> {
  const { locked } = change;
  // All at once, so that one Worker's failure cannot keep the others from stopping.
  const [results] = await Promise.all([
    Promise.all(desks(env).map((desk) => desk.setStops(envelope(change)))),
    locked === undefined ? undefined : env.LOGINS.setLocked(envelope(locked)),
  ]);
  return results.find((result) => !result.ok) ?? ok(null);
}
