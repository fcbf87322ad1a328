import { type Execution, Komodo } from "../../shared/broker/komodo.ts";
import type { Component, KomodoSettings } from "../../shared/broker/settings.ts";
import { writeVariable } from "../../shared/broker/updates/environment.ts";
import { parseImage, satisfies } from "../../shared/broker/updates/image.ts";
import { observe } from "../../shared/broker/updates/pin.ts";
import { resolveDigest } from "../../shared/broker/updates/registry.ts";
import type { Result } from "../../shared/errors/result.ts";
import { type BrokerEntry, brokerFields } from "../../shared/manifest/broker.ts";
import { CliError } from "../command.ts";
import type { Stage } from "../gates/capability.ts";
import { serveFor } from "../gates/loopback.ts";
import { until } from "../gates/until.ts";
import { directSlice } from "./settings.ts";

export const CANARY_COMPONENT = "spare";

function required<Value>(result: Result<Value>): Value {
  if (!result.ok) throw new CliError(result.message);
  return result.value;
}

/**
 * The spare stack of `verify updates`. Komodo, the registry and the container are real. Its releases and its
 * health probe are served from here, which is how a check makes a healthy image fail.
 */
export class CanaryStack {
  readonly older: string;
  readonly newer: string;
  /** The version that the health probe reports. It answers once this has settled. */
  reported: string | Promise<string>;
  probes = 0;
  readonly #stage: Stage;

  constructor(stage: Stage, [older, newer]: [string, string]) {
    this.#stage = stage;
    this.older = older;
    this.newer = newer;
    this.reported = older;
  }

  /** Puts it into the throwaway manifest, where it is the only component: no check can name a real one. */
  async start(): Promise<this> {
    const url = await serveFor(this.#stage, (request) => this.#serve(request));
    const { manifest, real } = this.#stage;
    const { komodo, canary } = real.input.broker ?? {};
    if (!canary) return this;
    const { tags: _, grace = "30s", ...stack } = canary;
    const component = {
      ...stack,
      releases: {
        forge: "spare-releases",
        repository: "pantheon/canary",
        channels: ["prerelease", "stable"],
      },
      health: { probe: { url: `${url}/health`, timeout: "1h" }, grace, steady: 0 },
    };
    manifest.broker = {
      ...manifest.broker,
      komodo,
      forges: { ...manifest.broker?.forges, "spare-releases": { type: "github", url } },
      components: { [CANARY_COMPONENT]: component },
    };
    return this;
  }

  /** Puts the older tag back, past the broker, and gives a way to count the deployments that follow. */
  async reset(): Promise<() => Promise<number>> {
    const { komodo, component, env, settings } = this.#direct();
    const { stack, container } = required(await observe(komodo, component));
    // Komodo takes a stack's name or its id, so two spellings may be one stack.
    for (const real of Object.values(this.#stage.real.manifest.broker?.components ?? {})) {
      if ((await komodo.stack(real.stack))._id === stack._id)
        throw new CliError(`The canary is the stack ${real.stack}.`);
    }
    const digest = required(await resolveDigest(component.registry, env, component.image, this.older));
    const pin = `${component.image}:${this.older}@${digest}`;
    const deployment: Execution = {
      operation: "DeployStack",
      stack: component.stack,
      services: [component.service],
    };
    const environment = required(writeVariable(stack.config.environment, component.variable, pin));
    await komodo.configure(stack._id, { environment });
    if (!container || !satisfies(container.Config.Image, pin)) {
      const id = await komodo.execute(deployment);
      await until(
        async () => (await komodo.outcome(id)) !== "running",
        settings.stepTimeoutMs,
        settings.pollMs,
      );
    }
    this.reported = this.older;
    const afterTs = (await komodo.history(deployment)).at(-1)?.start_ts ?? 0;
    return async () => (await komodo.history(deployment)).filter(({ start_ts }) => start_ts > afterTs).length;
  }

  /** Which of the two tags Komodo's container has the digest of. */
  async running(): Promise<"older" | "newer" | "neither"> {
    const { komodo, component, env } = this.#direct();
    const container = await komodo.container(component.stack, component.service);
    for (const which of ["older", "newer"] as const) {
      const digest = required(await resolveDigest(component.registry, env, component.image, this[which]));
      if (parseImage(container?.Config.Image ?? "")?.digest === digest) return which;
    }
    return "neither";
  }

  #direct(): {
    komodo: Komodo;
    component: Component;
    env: Record<string, unknown>;
    settings: KomodoSettings;
  } {
    const { manifest, real } = this.#stage;
    const { komodo, components, env } = directSlice(
      brokerFields.broker.parse(manifest.broker) as BrokerEntry,
      real,
    );
    const settings = komodo as KomodoSettings;
    return {
      komodo: new Komodo(settings.upstream, env),
      component: components[0] as Component,
      env,
      settings,
    };
  }

  async #serve(request: Request): Promise<Response> {
    if (!request.url.endsWith("/health"))
      return Response.json([this.newer, this.older].map((tag_name) => ({ tag_name })));
    this.probes++;
    return Response.json({ version: await this.reported });
  }
}
