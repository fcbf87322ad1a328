import { existsSync } from "node:fs";
import { join } from "node:path";
import { NOTHING_SAVED, SavedHeads } from "../../shared/audit/export-verifier.ts";
import { CliError } from "../command.ts";
import { readText, writeWhole } from "../files.ts";

/** Beside the manifest, not with the state that it is evidence about. It holds no secret. */
export function headsPath(dir: string, environment: string): string {
  return join(dir, `audit-heads.${environment}.json`);
}

export function readHeads(path: string): SavedHeads {
  if (!existsSync(path)) return NOTHING_SAVED;
  const text = readText(path);
  try {
    return SavedHeads.parse(JSON.parse(text));
  } catch {
    throw new CliError(`${path} is not a file of saved audit heads. Put back a copy that you trust.`);
  }
}

export function saveHeads(path: string, heads: SavedHeads): void {
  writeWhole(path, `${JSON.stringify(heads, null, 2)}\n`);
}
