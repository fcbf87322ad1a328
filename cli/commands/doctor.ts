import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Probe } from "../../shared/calls/service.ts";
import { comparePin } from "../../shared/gates/pins.ts";
import type { Command, Invocation } from "../command.ts";
import type { Deployment } from "../deployment/deployment.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { isDevRunning } from "../operator/dev-lock.ts";
import { reservePorts } from "../stack/ports.ts";
import { Stack } from "../stack/stack.ts";
import { table } from "../terminal.ts";

const DIAGNOSES: Record<string, string> = {
  wrong_credential: "wrong credential",
  unreachable: "unreachable",
};

interface Finding {
  name: string;
  status: string;
  code?: string;
  detail: string;
}

function findingOf(probe: Probe, pin: string | undefined): Finding {
  const compared = comparePin(probe, pin);
  if (!compared.ok) {
    const status =
      compared.code === "upstream_version_unsupported"
        ? "wrong version"
        : (DIAGNOSES[compared.reason] ?? "failed");
    return { name: probe.name, status, code: compared.code, detail: compared.message };
  }
  const version = probe.result.ok && probe.result.value.version;
  const pinned =
    pin === undefined
      ? `no pin for ${probe.component}`
      : `pin ${pin} ${compared.value === "reported" ? "matches" : "is attested"}`;
  return {
    name: probe.name,
    status: "ok",
    detail: `${version ? `reports ${version}` : "reports no version"}; ${pinned}`,
  };
}

async function probesOf(api: ConsoleClient): Promise<Probe[]> {
  return (await api.get<{ probes: Probe[] }>("/api/probes")).probes;
}

/** Through the Workers' own bindings. With no `dev` running, they are started for a moment with everything off. */
async function probe(invocation: Invocation, deployment: Deployment): Promise<Probe[]> {
  if (deployment.environment !== "local" || isDevRunning(deployment.dir))
    return probesOf(await invocation.api());
  const stateIn = mkdtempSync(join(tmpdir(), "pantheon-"));
  const ports = await reservePorts();
  let stack: Stack | undefined;
  try {
    stack = await Stack.prepare(
      deployment,
      { capabilities: [] },
      { stateIn, port: ports.base, log: () => {} },
    );
    await stack.start();
    return await probesOf(stack.api);
  } finally {
    await stack?.stop();
    ports.release();
    rmSync(stateIn, { recursive: true, force: true });
  }
}

export default {
  usage: "",
  summary: "Try every connector and upstream, and say what is wrong",
  async run(invocation) {
    const deployment = await invocation.deployment();
    const findings = (await probe(invocation, deployment)).map((found) =>
      findingOf(found, deployment.manifest.components[found.component]),
    );
    const rows = findings.map(({ name, status, code, detail }) => [
      name,
      status,
      code ? `${code}: ${detail}` : detail,
    ]);
    invocation.print({ findings }, table(rows) || "The manifest is sound, and names no upstream to try.");
    if (findings.some(({ status }) => status !== "ok")) invocation.fail();
  },
} satisfies Command;
