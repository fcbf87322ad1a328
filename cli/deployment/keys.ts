import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { newSecret } from "../../shared/crypto/ids.ts";
import { readText, writeWhole } from "../files.ts";

export function readEnvFile(path: string): Record<string, string | undefined> {
  return existsSync(path) ? parseEnv(readText(path)) : {};
}

/** The keys that Pantheon generates for one environment, in `keys.<env>.env`. */
export class Keys {
  readonly path: string;

  constructor(dir: string, environment: string) {
    this.path = join(dir, `keys.${environment}.env`);
  }

  peek(name: string): string | undefined {
    return this.all()[name];
  }

  /** The key of that name, generated if this is its first use. */
  get(name: string, generate: () => string = newSecret): string {
    if (this.peek(name) === undefined)
      appendFileSync(this.path, `\n${name}=${generate()}`, { mode: 0o600, flush: true });
    return this.peek(name) as string;
  }

  replace(name: string, value: string): void {
    const entries = Object.entries({ ...this.all(), [name]: value });
    writeWhole(this.path, entries.map((entry) => entry.join("=")).join("\n"));
  }

  /** If two commands generate one key at once, both append, and the earlier line wins. */
  all(): Record<string, string | undefined> {
    return existsSync(this.path) ? parseEnv(readText(this.path).split("\n").reverse().join("\n")) : {};
  }
}
