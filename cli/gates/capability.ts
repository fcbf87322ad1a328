import type { CheckResult } from "../../shared/gates/readiness.ts";
import type { Json } from "../../shared/json/canonical.ts";
import type { Manifest, ManifestInput } from "../../shared/manifest/manifest.ts";
import type { Deployment } from "../deployment/deployment.ts";
import type { Agent } from "../operator/agent.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import type { Throwaway } from "../stack/throwaway.ts";
import type { Canary } from "./canary.ts";

type WorkloadInput = ManifestInput["workloads"][string];

/** The throwaway deployment while it is being put together. Every capability in a run shares it. */
export interface Stage {
  /** The user's deployment. Copy upstreams from its `input`, and never its tools or identities. */
  real: Deployment;
  dir: string;
  /** Random: for anything that a check creates upstream. */
  namespace: string;
  manifest: ManifestInput;
  /** Synthetic workloads with the canary connector. `first` is cleared for private pages and `second` is not. */
  first: WorkloadInput & Required<Pick<WorkloadInput, "tools" | "connectors">>;
  second: Stage["first"];
  /** Synthetic secrets. Any other name is looked up among the user's. */
  secrets: Record<string, string>;
  /** Loopback origins, as HOST:PORT, that monitors may fetch. */
  allowedSources: string[];
  canary: Canary;
  onStop(stop: () => unknown): void;
}

/** The same deployment, running. */
export interface Rig {
  stage: Stage;
  stack: Throwaway;
  canary: Canary;
  first: Agent;
  second: Agent;
}

export interface Check {
  name: string;
  kind: CheckResult["kind"];
  /** What `run` must observe. Both go into the evidence, so neither may hold a secret or personal content. */
  expected: Json;
  /** To observe something after a restart, return a function. One restart serves all checks in a run. */
  run(rig: Rig): Promise<unknown>;
}

/** The default export of `cli/checks/<capability>.ts`. */
export interface Capability {
  /** The folder that holds its rules. */
  implementation: string;
  isConfigured(manifest: Manifest): boolean;
  /** The entries of `components` that it depends on. */
  components?(manifest: Manifest): string[];
  /** The configuration whose change voids its evidence. */
  configuration?(manifest: Manifest, environment: string): unknown;
  /** Whether its checks create or send anything upstream. `dev` never runs those unasked. */
  leavesTrace?(manifest: Manifest): boolean;
  knownGaps?(manifest: Manifest): string[];
  /** Pins that the running deployment has moved since the manifest was written. */
  movedPins?(api: ConsoleClient): Promise<Record<string, string>>;
  stage?(stage: Stage): void | Promise<void>;
  checks(manifest: Manifest): Check[];
}
