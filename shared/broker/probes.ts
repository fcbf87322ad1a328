import type { Probe } from "../calls/service.ts";
import { ok } from "../errors/result.ts";
import type { Bindings } from "../platform/settings.ts";
import { openForge } from "./forges/open.ts";
import { reading } from "./json-api.ts";
import type { BrokerSettings, ForgeSettings, Repository } from "./settings.ts";

/** Whether maintenance can reach a repository. A forge is pinned under its own name. */
export async function probeRepository(
  { forges }: BrokerSettings,
  env: Bindings,
  { name, forge, repository }: Repository,
): Promise<Probe> {
  const result = await reading(async () => {
    await openForge(forges[forge] as ForgeSettings, repository, env).ping();
    return ok({});
  });
  return { name: `broker/${name}`, component: forge, result };
}
