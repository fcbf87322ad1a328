import { newId, newSecret } from "../../shared/crypto/ids.ts";
import type { Deployment } from "../deployment/deployment.ts";
import { Canary } from "./canary.ts";
import type { Stage } from "./capability.ts";

/** Two synthetic workloads, each with its own identity at the canary. */
export async function newStage(real: Deployment, dir: string, onStop: Stage["onStop"]): Promise<Stage> {
  const secrets = { CANARY_FIRST: newSecret(), CANARY_SECOND: newSecret() };
  const canary = await new Canary({
    [secrets.CANARY_FIRST]: "first",
    [secrets.CANARY_SECOND]: "second",
  }).start();
  onStop(() => canary.stop());
  const workload = (secret: string, classifications: string[]): Stage["first"] => ({
    classifications,
    rate_limit: "6000/m",
    connectors: { canary: { type: "mcp", url: canary.url, secret } },
    tools: { "canary.echo": { connector: "canary", name: "echo", risk: "read" } },
  });
  const first = workload("CANARY_FIRST", ["general", "private"]);
  const second = workload("CANARY_SECOND", ["general"]);
  const manifest: Stage["manifest"] = {
    schema: "pantheon.deployment.v1",
    owner: { id: "synthetic-owner" },
    workloads: { first, second },
  };
  return {
    real,
    dir,
    namespace: newId("verify"),
    manifest,
    first,
    second,
    secrets,
    allowedSources: [],
    canary,
    onStop,
  };
}
