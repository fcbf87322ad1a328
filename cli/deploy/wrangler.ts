import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** Runs one Wrangler command, and says whether it succeeded. With `quiet`, its output is dropped. */
export type Wrangler = (args: string[], options?: { quiet?: boolean }) => Promise<boolean>;

export function wranglerPath(): string {
  return join(dirname(createRequire(import.meta.url).resolve("wrangler/package.json")), "bin", "wrangler.js");
}

/** It gets no standard input, so that it never stops at a prompt. */
export const realWrangler: Wrangler = async (args, { quiet = false } = {}) =>
  spawnSync(process.execPath, [wranglerPath(), ...args], { stdio: quiet ? "ignore" : ["ignore", 2, 2] })
    .status === 0;
