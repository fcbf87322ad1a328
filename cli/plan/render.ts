import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "smol-toml";
import { probesBinding } from "../../shared/calls/service.ts";
import type { ConsoleSettings } from "../../shared/console/settings.ts";
import { hashJson, hmac } from "../../shared/crypto/hash.ts";
import type { Caller } from "../../shared/platform/envelope.ts";
import type { Settings } from "../../shared/platform/settings.ts";
import { stewardBinding } from "../../shared/platform/steward.ts";
import { CliError } from "../command.ts";
import { hostnameOf } from "../operator/deployed.ts";
import { PACKAGE_ROOT, VERSION } from "../package.ts";
import type { Plan } from "./plan.ts";
import type { WorkerPlan } from "./worker-plan.ts";

export const PSEUDONYM_KEY = "PANTHEON_PSEUDONYM_KEY";

export interface WranglerConfig extends Record<string, unknown> {
  name: string;
  compatibility_date: string;
  compatibility_flags: string[];
  durable_objects?: { bindings: { name: string; class_name: string }[] };
  r2_buckets: { binding: string; bucket_name: string }[];
  services: { binding: string; service: string; entrypoint: string; props: Caller }[];
  vpc_services: { binding: string; service_id: string }[];
  routes: { pattern: string; custom_domain: true }[];
}

/** One Worker, ready for Miniflare or for Wrangler. Both run from this, so what is tested is what is deployed. */
export interface RenderedWorker {
  plan: WorkerPlan;
  /** The source file to bundle. */
  entry: string;
  config: WranglerConfig;
  settings: Settings;
}

function templatePath(source: string): string {
  return join(PACKAGE_ROOT, source === "core" ? "" : `workers/${source}`, "wrangler.toml");
}

function templateOf({ source }: WorkerPlan): Partial<WranglerConfig> & { main: string } {
  const { env: _environments, ...template } = parse(readFileSync(templatePath(source), "utf8"));
  return JSON.parse(JSON.stringify(template));
}

export function scriptName(worker: string, environment: string): string {
  return `pantheon-${worker}-${environment}`;
}

/** Every Worker with objects ships its audit to core, and the console looks after all of them. */
function bindHousekeeping(plan: Plan): void {
  const stateful = plan.workers.filter((worker) => templateOf(worker).durable_objects);
  const probed = plan.workers.filter((worker) => worker.probed);
  const desk = plan.worker("console");
  for (const worker of stateful) {
    worker.bind("AUDIT", "core", "AuditIntake");
    desk.bind(stewardBinding(worker.name), worker.name, "Steward");
  }
  for (const { name } of probed) desk.bind(probesBinding(name), name, "Probes");
  desk.set<ConsoleSettings>({
    readiness: plan.options.readiness ?? [],
    stewards: stateful.map(({ name }) => name),
    probed: probed.map(({ name }) => name),
  });
}

export function configOf(worker: WorkerPlan, { deployment, manifest }: Plan): WranglerConfig {
  const { environment } = deployment;
  const template = templateOf(worker);
  const name = scriptName(worker.name, environment);
  const hostname = worker.isPublic ? hostnameOf(deployment, worker.name) : undefined;
  const props: Caller = {
    worker: worker.name,
    workload: worker.name.replace(/^heimdall-/, ""),
    user: manifest.owner.id,
  };
  const config = {
    ...(template as WranglerConfig),
    name,
    account_id: manifest.environments[environment]?.account,
    routes: hostname ? [{ pattern: hostname, custom_domain: true as const }] : [],
    r2_buckets: (template.r2_buckets ?? []).map(({ binding }) => ({ binding, bucket_name: name })),
    services: worker.services.map(({ binding, worker: target, entrypoint }) => ({
      binding,
      service: scriptName(target, environment),
      entrypoint,
      props,
    })),
    vpc_services: worker.upstreams.flatMap(({ binding, tunnel = "" }) =>
      binding ? [{ binding, service_id: tunnel }] : [],
    ),
    secrets: { required: [...worker.secrets.keys()] },
    ...worker.wrangler,
  };

  const bindings = [...config.r2_buckets, ...config.services, ...config.vpc_services].map(
    ({ binding }) => binding,
  );
  const clash = [...bindings, ...(config.durable_objects?.bindings.map((object) => object.name) ?? [])].find(
    (binding) => worker.secrets.has(binding),
  );
  if (clash)
    throw new CliError(
      `The secret ${clash} has the name of one of ${worker.name}'s bindings. Rename the secret.`,
    );
  return config;
}

export function render(plan: Plan): RenderedWorker[] {
  bindHousekeeping(plan);
  const { deployment, manifest, options } = plan;
  const owner = {
    id: manifest.owner.id,
    pseudonym: `owner_${hmac(deployment.keys.get(PSEUDONYM_KEY), manifest.owner.id).slice(0, 24)}`,
  };
  const common = {
    environment: deployment.environment,
    capabilities: options.capabilities,
    owner,
    retention: manifest.retention,
  };
  const revision = hashJson([VERSION, common, plan.workers.map(({ settings }) => settings)]).slice(0, 16);
  return plan.workers.map((worker) => ({
    plan: worker,
    entry: join(dirname(templatePath(worker.source)), templateOf(worker).main),
    config: configOf(worker, plan),
    settings: { ...worker.settings, ...common, worker: worker.name, revision },
  }));
}

/** What the manifest names and the user has not supplied. */
export function missingSecrets(plan: Plan): string[] {
  const missing = plan.workers.flatMap(({ secrets }) =>
    [...secrets].filter(([, value]) => value === undefined),
  );
  return [...new Set(missing.map(([name]) => name))];
}
