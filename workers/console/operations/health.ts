import { type Probe, type ProbesService, probesBinding } from "../../../shared/calls/service.ts";
import type { Health } from "../../../shared/console/api.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { desks, type Env, settings } from "../context.ts";

export async function healthOf(env: Env): Promise<Health> {
  const { revision, capabilities } = settings();
  return {
    revision,
    capabilities,
    ledgers: await Promise.all(desks(env).map((desk) => desk.status(envelope(null)))),
  };
}

/** Tries every upstream, each through the Worker that holds its binding. */
export async function probeAll(env: Env): Promise<Probe[]> {
  const services = settings().probed.map((worker) => env[probesBinding(worker)] as ProbesService);
  return (await Promise.all(services.map((service) => service.probe(envelope(null))))).flat();
}
