import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { Miniflare } from "miniflare";

import { CONSOLE_TOKEN } from "../../shared/identity/logins.ts";
import { CliError } from "../command.ts";
import { type Deployment, secretsPath } from "../deployment/deployment.ts";
import { statePath, writeWhole } from "../files.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { consoleAt, type LocalFile, localFilePath } from "../operator/local-file.ts";
import { type Plan, type PlanOptions, planOf } from "../plan/plan.ts";
import { missingSecrets, render } from "../plan/render.ts";
import { localTokens } from "./local-tokens.ts";
import { miniflareOptionsOf } from "./miniflare-options.ts";
import { LOOPBACK, portsOf, requireFree } from "./ports.ts";

export interface StackOptions {
  /** The folder whose `.pantheon/` holds the state. */
  stateIn: string;
  port: number;
  listen?: string;
  allowedSources?: string[];
  /** Whether start-up steps keep watching for edits. */
  follows?: boolean;
  /** Takes what the Workers log. */
  log(line: string): void;
}

/** A deployment's Workers, running on loopback. */
export class Stack {
  readonly plan: Plan;
  readonly api: ConsoleClient;
  readonly #options: StackOptions;
  readonly #ports: Record<string, number>;
  readonly #stopping = new AbortController();
  readonly #stops: (() => void | Promise<void>)[] = [];
  local: LocalFile;
  miniflare: Miniflare | undefined;

  constructor(plan: Plan, ports: Record<string, number>, options: StackOptions) {
    this.plan = plan;
    this.#ports = ports;
    this.#options = options;
    const token = plan.deployment.keys.get(CONSOLE_TOKEN);
    this.local = { console: { url: plan.options.urlOf("console"), token }, ...plan.localFile, workloads: {} };
    this.api = consoleAt(this.local.console);
  }

  /** Finds all that can be found wrong without starting anything. */
  static async prepare(
    deployment: Deployment,
    gates: Pick<PlanOptions, "capabilities" | "readiness">,
    options: StackOptions,
  ): Promise<Stack> {
    const { stateIn: dir } = options;
    // The runtime creates its databases readable by everyone.
    mkdirSync(statePath(dir), { recursive: true });
    chmodSync(statePath(dir), 0o700);

    const ports = portsOf(dir, options.port, Object.keys(deployment.manifest.workloads));
    const urlOf = (worker: string): string => `http://${LOOPBACK}:${ports[worker]}`;
    const plan = await planOf(deployment, { ...gates, urlOf, allowedSources: options.allowedSources });
    const missing = missingSecrets(plan);
    if (missing.length > 0) {
      throw new CliError(
        `The manifest names secrets that are not set: ${missing.join(", ")}. Add NAME=value lines to ${secretsPath(deployment.dir, deployment.environment)}.`,
      );
    }
    return new Stack(plan, ports, options);
  }

  async start(): Promise<void> {
    try {
      await this.#boot();
      await this.#settleIn();
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    if (this.miniflare) rmSync(localFilePath(this.#options.stateIn), { force: true });
    // A runtime that failed to start fails here again, with the error that `start` already gave.
    await this.miniflare?.dispose().catch(() => {});
    this.miniflare = undefined;
    await Promise.all(this.#stops.splice(0).map((stop) => stop()));
  }

  async #boot(): Promise<void> {
    await requireFree(Object.values(this.#ports));
    const options = await miniflareOptionsOf(render(this.plan), {
      ...this.#options,
      ports: this.#ports,
      persistPath: statePath(this.#options.stateIn, "state"),
      onStop: (stop) => void this.#stops.push(stop),
    });
    this.miniflare = new Miniflare(options);
    await this.miniflare.ready;
  }

  async #settleIn(): Promise<void> {
    const { manifest, options, onStart } = this.plan;
    const urls = Object.keys(manifest.workloads).map((workload) => [
      workload,
      options.urlOf(`heimdall-${workload}`),
    ]);
    this.local.workloads = await localTokens(this.#options.stateIn, this.api, Object.fromEntries(urls));
    const following = this.#options.follows ? this.#stopping.signal : undefined;
    for (const step of onStart) await step({ api: this.api, following });
    await this.api.post("/api/release");
    await this.api.post("/api/wake");
    writeWhole(localFilePath(this.#options.stateIn), `${JSON.stringify(this.local, null, 2)}\n`);
  }
}
