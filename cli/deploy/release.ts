import { rmSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import type { Deployment } from "../deployment/deployment.ts";
import { statePath, writeWhole } from "../files.ts";
import { Gatebook } from "../gates/gatebook.ts";
import { hostnameOf } from "../operator/deployed.ts";
import { bundle, SETTINGS_MODULE } from "../plan/bundle.ts";
import { type Plan, planOf } from "../plan/plan.ts";
import { configOf, render, type WranglerConfig } from "../plan/render.ts";
import { WorkerPlan } from "../plan/worker-plan.ts";
import { readHistory } from "./history.ts";

export interface ReleasedWorker {
  plan: WorkerPlan;
  config: WranglerConfig;
  /** Its rendered `wrangler.toml`, which lies beside its code. */
  configPath: string;
  /** It has left the manifest. It keeps its data, and does nothing. */
  inert: boolean;
}

export interface Release {
  plan: Plan;
  revision: string;
  /** In the order of deployment. */
  workers: ReleasedWorker[];
}

/** Objects keep their data for as long as their classes exist. */
function inertCode({ durable_objects }: WranglerConfig): string {
  const classes = durable_objects?.bindings.map(
    ({ class_name }) => `export class ${class_name} extends DurableObject { alarm() {} }`,
  );
  return [
    `import { DurableObject } from "cloudflare:workers";`,
    ...(classes ?? []),
    "export default { fetch: () => new Response(null, { status: 404 }) };",
  ].join("\n");
}

/** The same configuration at the top and under the environment, so that `--env` is optional. */
function wranglerToml(config: WranglerConfig, environment: string): string {
  // The code is bundled already, so the template's rules for bundling no longer apply.
  const whole = { ...config, main: "index.js", no_bundle: true, find_additional_modules: true, rules: [] };
  return stringify({ ...whole, env: { [environment]: whole } });
}

/** Writes each Worker's code, settings and Wrangler file. No secret is among them. */
export async function writeRelease(deployment: Deployment): Promise<Release> {
  const { environment } = deployment;
  const gates = await Gatebook.open(deployment);
  const urlOf = (worker: string): string =>
    `https://${hostnameOf(deployment, worker) ?? `${worker}.invalid`}`;
  const plan = await planOf(deployment, {
    capabilities: gates.enabled(),
    readiness: gates.statuses(),
    urlOf,
  });
  const rendered = render(plan);

  const folder = statePath(deployment.dir, "deploy", environment);
  rmSync(folder, { recursive: true, force: true });
  const write = (
    worker: WorkerPlan,
    config: WranglerConfig,
    code: string,
    settings?: object,
  ): ReleasedWorker => {
    const configPath = join(folder, worker.name, "wrangler.toml");
    writeWhole(configPath, wranglerToml(config, environment));
    writeWhole(join(folder, worker.name, "index.js"), code);
    if (settings) writeWhole(join(folder, worker.name, SETTINGS_MODULE), JSON.stringify(settings));
    return { plan: worker, config, configPath, inert: !settings };
  };

  const live = await Promise.all(
    rendered.map(async (worker) =>
      write(worker.plan, worker.config, await bundle(worker.entry), worker.settings),
    ),
  );
  // Last, and top down, so that nothing is still bound to a Worker when it loses its entrypoints.
  const inert = Object.keys(readHistory(deployment).workers)
    .filter((name) => !live.some((worker) => worker.plan.name === name))
    .map((name) => new WorkerPlan(name, deployment))
    .sort((a, b) => b.layer - a.layer)
    .map((worker) => {
      const config = { ...configOf(worker, plan), routes: [] };
      return write(worker, config, inertCode(config));
    });
  return { plan, revision: rendered[0]?.settings.revision ?? "", workers: [...live, ...inert] };
}
