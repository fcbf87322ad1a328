import { reading } from "../../../shared/broker/json-api.ts";
import type { Komodo } from "../../../shared/broker/komodo.ts";
import { probeRepository } from "../../../shared/broker/probes.ts";
import type { Component } from "../../../shared/broker/settings.ts";
import {
  type HealthCheck,
  judgeProbe,
  judgeStack,
  probeApplication,
  type Target,
} from "../../../shared/broker/updates/health.ts";
import { type Observation, observe } from "../../../shared/broker/updates/pin.ts";
import { type Probe, type ProbesService, probesBinding } from "../../../shared/calls/service.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { Office } from "../office.ts";

const NOT_PROBED = refuse("connector_unavailable", "unreachable", "This Worker did not answer.");

/** Changes whenever what the suite asks does. */
export function suiteName({ settings }: Office, { name, health, pin }: Component): string {
  return `${name}/v1-${hashJson([health, pin, settings.probed]).slice(0, 12)}`;
}

/** What the capabilities that depend on a component make of it, each through its own binding and credential. */
async function dependentProbes({ settings, env }: Office, { pin, health }: Component): Promise<Probe[]> {
  const answers = settings.probed.map((worker) =>
    (env[probesBinding(worker)] as ProbesService)
      .probe(envelope(null))
      .catch(() => [{ name: worker, component: pin, result: NOT_PROBED }]),
  );
  const own = settings.repositories
    .filter(({ forge }) => forge === pin)
    .map((repository) => probeRepository(settings, env, repository));
  return (await Promise.all([...answers, ...own])).flat().flatMap((probe) => {
    if (probe.component === pin) return probe;
    // The version that a dependent reports is its own.
    return health.dependents.includes(probe.component)
      ? { ...probe, result: probe.result.ok ? ok({}) : probe.result }
      : [];
  });
}

/** One pass of the health suite. Without a target, the stack is held against its own pin. */
export async function runSuite(
  office: Office,
  komodo: Komodo,
  component: Component,
  target?: Target,
): Promise<{ checks: HealthCheck[]; seen: Result<Observation> }> {
  const { probe } = component.health;
  const [seen, result, dependents] = await Promise.all([
    reading(() => observe(komodo, component)),
    probe && probeApplication(probe, office.env),
    dependentProbes(office, component),
  ]);
  const expected = target ?? (seen.ok ? seen.value.pin : { image: component.image });
  const probes = [...(result ? [{ name: "application", result }] : []), ...dependents];
  const checks = [
    ...judgeStack(component, seen, expected),
    ...probes.map((one) => judgeProbe(one, expected)),
  ];
  return { checks, seen };
}
