import type { BrokerConsoleSettings, BrokerSettings } from "../../../shared/broker/settings.ts";
import { probesBinding } from "../../../shared/calls/service.ts";
import type { HeimdallSettings } from "../../../shared/calls/settings.ts";
import { AFFINE_COMPONENT } from "../../../shared/knowledge/affine/connector.ts";
import type { WorkloadKnowledgeSettings } from "../../../shared/knowledge/settings.ts";
import { pinsOf, sliceOf } from "../../broker/settings.ts";
import type { Plan } from "../plan.ts";
import type { WorkerPlan } from "../worker-plan.ts";

/** Whether a Heimdall talks to one of these components itself, through a connector or its own AFFiNE identity. */
function dependsOn({ settings }: WorkerPlan, pins: string[]): boolean {
  const { connectors = {}, affine } = settings as Partial<HeimdallSettings & WorkloadKnowledgeSettings>;
  const components = [
    ...Object.values(connectors).map(({ component }) => component),
    ...(affine ? [AFFINE_COMPONENT] : []),
  ];
  return components.some((component) => pins.includes(component));
}

export default function planBroker(plan: Plan): void {
  const { broker: entry, components } = plan.manifest;
  if (!entry) return;
  const broker = plan.worker("broker");
  const pins = pinsOf(entry);
  const slice = sliceOf(entry, (key, upstream) => broker.reach(key, upstream));
  const watched = slice.components.flatMap(({ pin, health }) => [pin, ...health.dependents]);
  broker.probed = true;
  broker.bind("OWNER", "core", "OwnerMessages");
  broker.set<BrokerSettings>({
    ...slice,
    pins: Object.fromEntries(pins.map((pin) => [pin, components[pin]])),
  });
  for (const workload of [...plan.workloadsUsing("update"), ...plan.workloadsUsing("maintenance")])
    plan.heimdall(workload).bind("BROKER", broker.name, "BrokerTools");

  const desk = plan.worker("console");
  desk.bind("BROKER", broker.name, "BrokerDesk");
  desk.set<BrokerConsoleSettings>({
    broker: { updates: pins.length > 0, maintenance: Object.keys(entry.repositories).length > 0 },
  });

  plan.onPlanned.push(() => {
    // A Heimdall is deployed after the broker. It exists by the time `updates` is on, which a first deploy never is.
    const isInSuite = (worker: WorkerPlan): boolean =>
      worker.layer < broker.layer || (plan.isOn("updates") && dependsOn(worker, watched));
    const probed = plan.workers.filter((worker) => pins.length > 0 && worker.probed && isInSuite(worker));
    for (const { name } of probed) broker.bind(probesBinding(name), name, "Probes");
    broker.set<BrokerSettings>({ probed: probed.map(({ name }) => name) });
  });
  plan.leavesHome.push(
    "The broker's Komodo and forge credentials are stored at Cloudflare, as are update proposals and the files that maintenance changes. A stack's environment passes through, and is not stored.",
  );
}
