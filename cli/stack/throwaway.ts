import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import type { OwnerDecision } from "../../shared/calls/call.ts";
import { CAPABILITY_NAMES, type CapabilityName } from "../../shared/gates/capabilities.ts";
import type { ManifestInput } from "../../shared/manifest/manifest.ts";
import { loadDeployment, manifestPath } from "../deployment/deployment.ts";
import { Agent, type Answer } from "../operator/agent.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { reservePorts } from "./ports.ts";
import { Stack, type StackOptions } from "./stack.ts";

export interface ThrowawayOptions extends Pick<StackOptions, "listen" | "allowedSources" | "follows"> {
  manifest: ManifestInput;
  secrets?: Record<string, string | undefined>;
  otherSecrets?(name: string): string | undefined;
  /** By default, all of them: a throwaway stack is where a capability earns its evidence. */
  capabilities?: CapabilityName[];
}

/** A stack in a temporary folder, for `verify`, `demo` and tests. */
export class Throwaway {
  readonly dir: string = mkdtempSync(join(tmpdir(), "pantheon-"));
  /** What the Workers have logged. */
  readonly logs: string[] = [];
  #options: Partial<ThrowawayOptions> = {};
  #ports: Awaited<ReturnType<typeof reservePorts>> | undefined;
  #stack: Stack | undefined;

  get stack(): Stack {
    if (!this.#stack) throw new Error("The stack has not been started.");
    return this.#stack;
  }

  get api(): ConsoleClient {
    return this.stack.api;
  }

  /** Starts it or, on the same ports and state, starts it again. The runtime is killed, not wound down. */
  async start(changes: Partial<ThrowawayOptions> = {}): Promise<this> {
    await this.#stack?.stop();
    this.#options = { ...this.#options, ...changes };
    const { manifest, secrets = {}, otherSecrets, capabilities = CAPABILITY_NAMES, ...rest } = this.#options;
    writeFileSync(manifestPath(this.dir), stringify(manifest, { aliasDuplicateObjects: false }));
    // Secrets stay in memory: they may be the user's real ones.
    const deployment = {
      ...loadDeployment(this.dir, "local"),
      secret: (name: string) => secrets[name] ?? otherSecrets?.(name),
    };
    this.#ports ??= await reservePorts();
    this.#stack = await Stack.prepare(
      deployment,
      { capabilities },
      {
        stateIn: this.dir,
        ...rest,
        port: this.#ports.base,
        log: (line) => void this.logs.push(line),
      },
    );
    await this.#stack.start();
    return this;
  }

  agent(workload: string): Agent {
    const access = this.stack.local.workloads[workload];
    if (!access) throw new Error(`There is no workload ${workload}.`);
    return Agent.withToken(workload, access);
  }

  /** Decides as the owner, and gives the HTTP status. */
  async decide({ approval }: Answer<unknown>, decision: OwnerDecision): Promise<number> {
    const response = await this.api.send(`/api/approvals/${approval?.approval_id}/decision`, {
      method: "POST",
      body: JSON.stringify({ decision }),
    });
    await response.body?.cancel();
    return response.status;
  }

  async dispose(): Promise<void> {
    await this.#stack?.stop();
    this.#ports?.release();
    rmSync(this.dir, { recursive: true, force: true });
  }
}
