import { resolve } from "node:path";
import { type Connector, type ProgramValue, secretsOf } from "../../shared/manifest/workloads.ts";
import { Scrubber } from "../../shared/tools/scrub.ts";
import type { Deployment } from "../deployment/deployment.ts";
import { StdioBridge } from "./bridge.ts";
import { keyGuard } from "./key-guard.ts";

/** The bridge for a connector with a `command`. What the server logs reaches `log` without its secrets. */
export function bridgeFor(
  entry: Connector,
  { dir, secret }: Pick<Deployment, "dir" | "secret">,
  log: (line: string) => void,
): StdioBridge {
  const textOf = (value: ProgramValue): string =>
    typeof value === "string" ? value : (secret(value.secret) ?? "");
  const program = {
    command: entry.command ?? "",
    args: (entry.args ?? []).map(textOf),
    cwd: resolve(dir, entry.cwd ?? "."),
    env: Object.fromEntries(Object.entries(entry.env ?? {}).map(([name, value]) => [name, textOf(value)])),
  };
  const scrubber = new Scrubber(secretsOf(entry).flatMap((name) => secret(name) ?? []));
  return new StdioBridge(program, {
    timeoutMs: entry.timeout,
    log: (line) => log(scrubber.text(line)),
    holdsKey: keyGuard(dir, secretsOf(entry)),
  });
}
