import { envelope } from "../../../shared/platform/envelope.ts";
import { type StewardService, stewardBinding } from "../../../shared/platform/steward.ts";
import { type Env, settings } from "../context.ts";

export function stewardOf(env: Env, worker: string): StewardService {
  return env[stewardBinding(worker)] as StewardService;
}

/** Brings every object's records to core. It wakes each object too, which arms its timers. */
export async function flushAudit(env: Env): Promise<void> {
  await Promise.all(settings().stewards.map((worker) => stewardOf(env, worker).flushAudit(envelope(null))));
}
