import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CliError } from "./command.ts";

/** Reads UTF-8, with or without a byte-order mark. */
export function readText(path: string): string {
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    throw new CliError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** Replaces a file in one step, so that a reader or a crash never sees half of it. */
export function writeWhole(path: string, text: string, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const partial = `${path}.${process.pid}.partial`;
  writeFileSync(partial, text, { mode, flush: true });
  renameSync(partial, path);
}

/** A path in the deployment's state folder, which only its owner can enter. */
export function statePath(dir: string, ...parts: string[]): string {
  return join(dir, ".pantheon", ...parts);
}
