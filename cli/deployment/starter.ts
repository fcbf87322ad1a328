import { appendFileSync, cpSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { CliError } from "../command.ts";
import { readText, writeWhole } from "../files.ts";
import { PACKAGE_ROOT } from "../package.ts";
import { manifestPath } from "./deployment.ts";

const SCHEMA_FILE = "pantheon.schema.json";
const IGNORED =
  "\n# Pantheon's state, your secrets and the generated keys\n.pantheon/\nsecrets.*.env\nkeys.*.env\n";

/** Writes the example deployment into a folder. It overwrites nothing. */
export function writeStarter(dir: string): void {
  if (existsSync(manifestPath(dir)))
    throw new CliError(`${manifestPath(dir)} already exists, and is left as it is.`);
  mkdirSync(dir, { recursive: true });
  // A notes folder that is already there is the user's own, and gets no examples mixed in.
  if (!existsSync(join(dir, "notes")))
    cpSync(join(PACKAGE_ROOT, "example", "notes"), join(dir, "notes"), { recursive: true });
  cpSync(join(PACKAGE_ROOT, "docs", SCHEMA_FILE), join(dir, SCHEMA_FILE));
  appendFileSync(join(dir, ".gitignore"), IGNORED);
  const manifest = readText(manifestPath(join(PACKAGE_ROOT, "example")));
  writeWhole(manifestPath(dir), manifest.replace(`../docs/${SCHEMA_FILE}`, SCHEMA_FILE), 0o644);
}
