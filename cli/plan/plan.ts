import type { CapabilityName } from "../../shared/gates/capabilities.ts";
import type { CapabilityStatus } from "../../shared/gates/readiness.ts";
import type { Manifest } from "../../shared/manifest/manifest.ts";
import type { Deployment } from "../deployment/deployment.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import type { LocalFile } from "../operator/local-file.ts";
import { modulesIn } from "../package.ts";
import { WorkerPlan } from "./worker-plan.ts";

export interface Started {
  api: ConsoleClient;
  /** Under `dev`: aborts when the stack stops or reloads, so a step may keep watching until then. */
  following?: AbortSignal;
}

export interface PlanOptions {
  capabilities: CapabilityName[];
  /** What `status` would say, for the console to show. A throwaway stack has none. */
  readiness?: CapabilityStatus[];
  /** Where a public Worker answers. */
  urlOf(worker: string): string;
  /** From `dev --allow-source`. */
  allowedSources?: string[];
}

/** The Workers of one deployment. Each module in `cli/plan/parts/` adds what its subject needs. */
export class Plan {
  readonly deployment: Deployment;
  readonly manifest: Manifest;
  readonly options: PlanOptions;
  /** Steps to take once every part has had its say, such as looking at all Workers' secrets. */
  readonly onPlanned: (() => void)[] = [];
  /** Steps to take once the Workers run, such as importing notes. */
  readonly onStart: ((started: Started) => Promise<void>)[] = [];
  /** Entries for `local.json`. */
  readonly localFile: Partial<LocalFile> = {};
  /** For `deploy`: what data leaves home, what is left to do by hand, and what rules a deploy out. */
  readonly leavesHome: string[] = [];
  readonly manualSteps: string[] = [];
  readonly blockers: string[] = [];
  readonly #workers = new Map<string, WorkerPlan>();

  constructor(deployment: Deployment, options: PlanOptions) {
    this.deployment = deployment;
    this.manifest = deployment.manifest;
    this.options = options;
  }

  /** Bottom up. */
  get workers(): WorkerPlan[] {
    return [...this.#workers.values()].sort((a, b) => a.layer - b.layer || a.name.localeCompare(b.name));
  }

  /** Naming a Worker is what adds it to the deployment. */
  worker(name: string): WorkerPlan {
    const worker = this.#workers.get(name) ?? new WorkerPlan(name, this.deployment);
    this.#workers.set(name, worker);
    return worker;
  }

  heimdall(workload: string): WorkerPlan {
    return this.worker(`heimdall-${workload}`);
  }

  /** The workloads that list a built-in tool of this family, such as `captures`. */
  workloadsUsing(family: string): string[] {
    return Object.entries(this.manifest.workloads)
      .filter(([, { tools }]) =>
        Object.entries(tools).some(([tool, entry]) => tool.startsWith(`${family}.`) && !entry.connector),
      )
      .map(([name]) => name);
  }

  isOn(capability: CapabilityName): boolean {
    return this.options.capabilities.includes(capability);
  }
}

type PlanPart = (plan: Plan) => void;

export async function planOf(deployment: Deployment, options: PlanOptions): Promise<Plan> {
  const plan = new Plan(deployment, options);
  for (const part of (await modulesIn<PlanPart>("cli/plan/parts")).values()) part(plan);
  for (const step of plan.onPlanned) step();
  return plan;
}
