import { WorkerEntrypoint } from "cloudflare:workers";
import { reading } from "../../shared/broker/json-api.ts";
import { Komodo } from "../../shared/broker/komodo.ts";
import { probeRepository } from "../../shared/broker/probes.ts";
import type { BrokerSettings } from "../../shared/broker/settings.ts";
import { probeApplication } from "../../shared/broker/updates/health.ts";
import type { Probe, ProbesService } from "../../shared/calls/service.ts";
import { ok } from "../../shared/errors/result.ts";
import { type Bindings, builtSettings } from "../../shared/platform/settings.ts";

async function probe(
  name: string,
  component: string,
  attempt: () => Promise<Probe["result"]>,
): Promise<Probe> {
  return { name: `broker/${name}`, component, result: await reading(attempt) };
}

export class Probes extends WorkerEntrypoint<Bindings> implements ProbesService {
  probe(): Promise<Probe[]> {
    const settings = builtSettings<BrokerSettings>();
    const { komodo, components, repositories } = settings;
    const { env } = this;
    return Promise.all([
      ...(komodo
        ? [probe("komodo", "komodo", async () => ok(await new Komodo(komodo.upstream, env).version()))]
        : []),
      ...components.flatMap(({ name, pin, health: { probe: own } }) =>
        own ? [probe(name, pin, () => probeApplication(own, env))] : [],
      ),
      ...repositories.map((repository) => probeRepository(settings, env, repository)),
    ]);
  }
}
