import { setTimeout as sleep } from "node:timers/promises";
import type { CapabilityName } from "../../shared/gates/capabilities.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import { CliError, type Invocation } from "../command.ts";
import { isDevRunning } from "../operator/dev-lock.ts";
import { localConsole } from "../operator/local-file.ts";

const RELOAD_LIMIT_MS = 90 * SECOND_MS;
const POLL_MS = 100;

/** Waits until a running `dev` has picked a change of gates up. Gives what is left for the operator to do. */
export async function takeEffect(
  { dir, environment }: Invocation,
  names: CapabilityName[],
  isOn: boolean,
): Promise<string> {
  if (environment !== "local") {
    return ` Run \`pantheon deploy --env ${environment}\` for this to take effect.${isOn ? "" : " `pantheon pause` acts at once."}`;
  }
  for (const deadline = Date.now() + RELOAD_LIMIT_MS; isDevRunning(dir); await sleep(POLL_MS)) {
    const health = await (async () => localConsole(dir).health())().catch(() => undefined);
    if (health && names.every((name) => health.capabilities.includes(name) === isOn)) break;
    if (Date.now() > deadline)
      throw new CliError("This is saved, but the running `pantheon dev` has not picked it up. Restart it.");
  }
  return "";
}
