import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Scrubber } from "../../shared/tools/scrub.ts";
import { readEnvFile } from "../deployment/keys.ts";
import { readText, statePath } from "../files.ts";

/** A line of the secrets file with a shorter value may be a setting that other files have too. */
const SECRET_LINE = /^\s*(?:export\s+)?(\w+)\s*=.{8,}$/gm;
const TOKEN = /key_\w+\.[0-9a-f]{64}/g;

/** Our own keys and tokens, and the lines that hold the user's secrets, apart from those named `own`. */
function keysIn(dir: string, own: string[]): string[] {
  const files = (pattern: RegExp): string[] =>
    readdirSync(dir).flatMap((name) => (pattern.test(name) ? join(dir, name) : []));
  const tokens = statePath(dir, "tokens.json");
  return [
    ...files(/^keys\..+\.env$/).flatMap((path) => Object.values(readEnvFile(path)).map(String)),
    ...files(/^secrets\..+\.env$/)
      .flatMap((path) => [...readFileSync(path, "utf8").matchAll(SECRET_LINE)])
      .flatMap(([line, name = ""]) => (own.includes(name) ? [] : line.trim())),
    ...((existsSync(tokens) && readText(tokens).match(TOKEN)) || []),
  ];
}

/** A stdio server runs as the operator, so a file server can read the deployment folder. This finds its keys in a reply. */
export function keyGuard(dir: string, own: string[]): (reply: string) => boolean {
  let known: { keys: string; scrubber: Scrubber } | undefined;
  return (reply) => {
    // Keys are added and rotated while the server runs.
    const keys = keysIn(dir, own);
    if (known?.keys !== keys.join("\n")) known = { keys: keys.join("\n"), scrubber: new Scrubber(keys) };
    return known.scrubber.isIn(reply);
  };
}
