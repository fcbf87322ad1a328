import { WorkerEntrypoint } from "cloudflare:workers";
import { openForge } from "../../shared/broker/forges/open.ts";
import { reading } from "../../shared/broker/json-api.ts";
import { Komodo } from "../../shared/broker/komodo.ts";
import type { BrokerSettings, ForgeSettings } from "../../shared/broker/settings.ts";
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
    const { komodo, forges, components, repositories } = builtSettings<BrokerSettings>();
    const { env } = this;
    return Promise.all([
      ...(komodo
        ? [probe("komodo", "komodo", async () => ok(await new Komodo(komodo.upstream, env).version()))]
        : []),
      ...components.flatMap(({ name, pin, health: { probe: own } }) =>
        own ? [probe(name, pin, () => probeApplication(own, env))] : [],
      ),
      ...repositories.map(({ name, forge, repository }) =>
        probe(name, forge, async () => {
          await openForge(forges[forge] as ForgeSettings, repository, env).ping();
          return ok({});
        }),
      ),
    ]);
  }
}
