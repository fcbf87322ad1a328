import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { stringify } from "yaml";
import { until } from "../../cli/gates/until.ts";
import { Agent } from "../../cli/operator/agent.ts";
import { consoleAt } from "../../cli/operator/local-file.ts";
import { reservePorts } from "../../cli/stack/ports.ts";
import { MINIMAL } from "./deployment.ts";
import { tempFolder } from "./temp-folders.ts";

export const LAUNCHER = join(import.meta.dirname, "../../cli/launch/pantheon.mjs");

export { tempFolder };

export function writeManifest(dir, manifest) {
  writeFileSync(
    join(dir, "pantheon.yaml"),
    stringify({ ...MINIMAL, ...manifest }, { aliasDuplicateObjects: false }),
  );
}

export function deploymentFolder(manifest = {}, secrets = {}, environment = "local") {
  const dir = tempFolder();
  writeManifest(dir, manifest);
  const lines = Object.entries(secrets).map((entry) => entry.join("="));
  writeFileSync(join(dir, `secrets.${environment}.env`), lines.join("\n"));
  return dir;
}

/** Runs the real command. `json` is standard output parsed, when --json was given. */
export function pantheon(dir, ...args) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [LAUNCHER, ...args, "--dir", dir],
      { maxBuffer: 2 ** 28 },
      (error, stdout, stderr) => {
        const json = args.includes("--json") ? JSON.parse(stdout || "null") : undefined;
        resolve({ code: error?.code ?? 0, stdout, stderr, json });
      },
    );
  });
}

/** Runs `pantheon dev` until `stop`. */
export async function startDev(dir, args = [], command = [process.execPath, LAUNCHER]) {
  const ports = await reservePorts();
  const child = spawn(command[0], [
    ...command.slice(1),
    "dev",
    "--dir",
    dir,
    "--port",
    String(ports.base),
    ...args,
  ]);
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  await until(() => output.includes("Pantheon is running") || child.exitCode !== null, 80_000);
  if (child.exitCode !== null) throw new Error(output);

  const local = JSON.parse(readFileSync(join(dir, ".pantheon/local.json"), "utf8"));
  return {
    child,
    local,
    api: consoleAt(local.console),
    output: () => output,
    agent: (workload) => Agent.withToken(workload, local.workloads[workload]),
    async stop() {
      child.kill("SIGINT");
      const [code] = await exited;
      ports.release();
      return code;
    },
  };
}
