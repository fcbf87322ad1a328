import type { BrokerSettings, Component } from "../../shared/broker/settings.ts";
import { registryOf } from "../../shared/broker/updates/image.ts";
import { AFFINE_COMPONENT } from "../../shared/knowledge/affine/connector.ts";
import type { BrokerEntry, ComponentEntry } from "../../shared/manifest/broker.ts";
import type { UpstreamEntry } from "../../shared/manifest/fields.ts";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import type { Upstream } from "../../shared/platform/upstream.ts";
import type { Deployment } from "../deployment/deployment.ts";

type Reach = (key: string, entry: UpstreamEntry) => Upstream;

type BrokerSlice = Pick<BrokerSettings, "komodo" | "forges" | "components" | "repositories">;

export function pinsOf({ components }: BrokerEntry): string[] {
  return [...new Set(Object.entries(components).map(([name, { pin }]) => pin ?? name))];
}

function componentOf(name: string, entry: ComponentEntry, broker: BrokerEntry, reach: Reach): Component {
  const { pin = name, stack, service, variable, image, releases, health, recovery } = entry;
  const key = `broker.components.${name}`;
  const known = registryOf(image);
  const registry = entry.registry ?? { url: known.url, headers: {}, timeout: MINUTE_MS };
  const tokenUrl = entry.registry?.token_url ?? known.tokenUrl;
  return {
    name,
    pin,
    stack,
    service,
    variable,
    image,
    registry: {
      upstream: reach(`${key}.registry`, registry),
      username: entry.registry?.username,
      tokenOrigin: tokenUrl && new URL(tokenUrl).origin,
    },
    releases: releases && {
      forge: releases.forge,
      repository: releases.repository,
      channels: releases.channels,
      tagPrefix: releases.tag_prefix,
      imageTag: releases.image_tag,
    },
    health: {
      probe: health.probe && {
        upstream: reach(`${key}.health.probe`, health.probe),
        versionField: health.probe.version_field,
      },
      // Pantheon reaches AFFiNE only through its connector, which has a pin of its own.
      dependents: [...health.dependents, ...(pin === "affine" ? [AFFINE_COMPONENT] : [])],
      graceMs: health.grace,
      steadyMs: health.steady,
    },
    recovery,
    pinsCommit: Object.values(broker.repositories).some(
      ({ deploys }) => deploys !== undefined && broker.components[deploys]?.stack === stack,
    ),
  };
}

export function sliceOf(broker: BrokerEntry, reach: Reach): BrokerSlice {
  const { komodo, forges, components, repositories } = broker;
  return {
    komodo: komodo && {
      upstream: reach("broker.komodo", {
        ...komodo,
        headers: { ...komodo.headers, "x-api-key": komodo.key },
      }),
      pollMs: komodo.poll,
      stepTimeoutMs: komodo.step_timeout,
    },
    forges: Object.fromEntries(
      Object.entries(forges).map(([name, forge]) => [
        name,
        { type: forge.type, upstream: reach(`broker.forges.${name}`, forge) },
      ]),
    ),
    components: Object.entries(components).map(([name, entry]) => componentOf(name, entry, broker, reach)),
    repositories: Object.entries(repositories).map(([name, entry]) => ({ name, ...entry })),
  };
}

/** The same upstreams as this machine reaches them, for the checks to see for themselves what has happened there. */
export function directSlice(
  broker: BrokerEntry,
  { secret }: Deployment,
): BrokerSlice & { env: Record<string, unknown> } {
  const env: Record<string, unknown> = {};
  const slice = sliceOf(broker, (_key, entry) => {
    for (const name of [entry.secret ?? [], Object.values(entry.headers)].flat()) env[name] = secret(name);
    return { url: entry.url, secret: entry.secret, headers: entry.headers, timeoutMs: entry.timeout };
  });
  return { ...slice, env };
}
