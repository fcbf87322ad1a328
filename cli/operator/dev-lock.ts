import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { SECOND_MS } from "../../shared/platform/time.ts";
import { CliError } from "../command.ts";
import { statePath, writeWhole } from "../files.ts";
import { localConsole, localFilePath } from "./local-file.ts";

const RENEW_EVERY_MS = 5 * SECOND_MS;
/** After a reboot, another process may have the id that the lock names. */
const STALE_AFTER_MS = 60 * SECOND_MS;

function lockPath(dir: string): string {
  return statePath(dir, "dev.pid");
}

/** True also while `dev` starts or reloads. A killed one leaves its files behind, so the process is asked. */
export function isDevRunning(dir: string): boolean {
  try {
    const pid = Number(readFileSync(lockPath(dir), "utf8"));
    return (
      Date.now() - statSync(lockPath(dir)).mtimeMs < STALE_AFTER_MS &&
      pid !== process.pid &&
      process.kill(pid, 0)
    );
  } catch {
    return false;
  }
}

/** Two runtimes on one state folder could each send the same approved call. */
export async function takeDevLock(dir: string): Promise<void> {
  if (isDevRunning(dir)) throw new CliError(`\`pantheon dev\` is already running for ${dir}.`);
  const earlier = existsSync(localFilePath(dir)) && localConsole(dir);
  if (earlier && (await earlier.health().catch(() => false))) {
    throw new CliError(
      `The runtime of an earlier \`pantheon dev\` still serves ${earlier.url}. End that workerd process first.`,
    );
  }
  const renew = (): void => writeWhole(lockPath(dir), String(process.pid));
  renew();
  setInterval(renew, RENEW_EVERY_MS).unref();
  process.once("exit", () => {
    for (const path of [localFilePath(dir), lockPath(dir)]) rmSync(path, { force: true });
  });
}
