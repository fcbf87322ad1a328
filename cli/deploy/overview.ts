import { policiesOf } from "../../shared/policy/resolve.ts";
import { ACCESS_SECRETS, hostnameOf } from "../operator/deployed.ts";
import { indent, table } from "../terminal.ts";
import { blockersOf } from "./blockers.ts";
import type { Release, ReleasedWorker } from "./release.ts";

interface WorkerOverview {
  name: string;
  inert: boolean;
  config: string;
  routes: string[];
  buckets: string[];
  secrets: string[];
  tunnels: string[];
  calls: string[];
}

/** What a deploy would do, for the operator to review. It holds the names of secrets, and no value. */
interface Overview {
  environment: string;
  capabilities: string[];
  workers: WorkerOverview[];
  authority: { workload: string; tool: string; connector: string; risk: string; decision: string }[];
  leaves_home: string[];
  manual_steps: string[];
  blockers: string[];
}

function workerOverview({ config, configPath, inert, plan }: ReleasedWorker): WorkerOverview {
  return {
    name: config.name,
    inert,
    config: configPath,
    routes: config.routes.map(({ pattern }) => pattern),
    buckets: config.r2_buckets.map(({ bucket_name }) => bucket_name),
    secrets: [...plan.secrets.keys()],
    tunnels: plan.upstreams.flatMap(({ key, tunnel }) => (tunnel ? [`${key} through ${tunnel}`] : [])),
    calls: [...new Set(plan.services.map(({ worker }) => worker))].filter((name) => name !== plan.name),
  };
}

export function overviewOf({ plan, workers }: Release): Overview {
  const { deployment, manifest } = plan;
  const consoleHost = hostnameOf(deployment, "console") ?? "the console's hostname";
  return {
    environment: deployment.environment,
    capabilities: plan.options.capabilities,
    workers: workers.map(workerOverview),
    authority: Object.entries(manifest.workloads).flatMap(([workload, entry]) =>
      policiesOf(entry).map(({ tool, connector = "built in", risk, decision }) => ({
        workload,
        tool,
        connector,
        risk,
        decision,
      })),
    ),
    leaves_home: plan.leavesHome,
    manual_steps: [
      "Sign in with `wrangler login`, or set CLOUDFLARE_API_TOKEN.",
      "For each upstream at home: run a Cloudflare Tunnel, create a Workers VPC service for it, and put its id under `tunnel`.",
      `Create an Access application for ${consoleHost} that allows the owner's email, and put its team and AUD tag under \`access\`.`,
      `Add a Service Auth policy to it with a new service token, and store that as ${Object.values(ACCESS_SECRETS).join(" and ")}.`,
      ...plan.manualSteps,
    ],
    blockers: blockersOf(plan),
  };
}

function list(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [`${heading}\n${indent(lines.map((line) => `- ${line}`).join("\n"))}`] : [];
}

export function describe(overview: Overview): string {
  const workers = overview.workers.map(({ name, inert, config, ...facts }) => {
    const rows = Object.entries(facts).flatMap(([fact, values]) =>
      values.length > 0 ? [[fact, values.join(", ")]] : [],
    );
    return `${name}${inert ? " (inert: it left the manifest, and keeps its data)" : ""}\n${indent(table([...rows, ["rendered", config]]))}`;
  });
  return [
    `Workers for ${overview.environment}, in the order of deployment:\n${indent(workers.join("\n"))}`,
    `Enabled: ${overview.capabilities.join(", ") || "nothing yet. The order is: deploy, verify, enable, deploy."}`,
    `What each workload may reach:\n${indent(table(overview.authority.map((row) => Object.values(row))))}`,
    ...list("What leaves home:", overview.leaves_home),
    ...list("To do by hand:", overview.manual_steps),
    ...list("What blocks a real deploy:", overview.blockers),
  ].join("\n\n");
}
