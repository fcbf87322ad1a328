import { appendFileSync, chmodSync } from "node:fs";
import { parseEnv } from "node:util";
import { CliError } from "../command.ts";
import { type Deployment, secretsPath } from "../deployment/deployment.ts";
import { readEnvFile } from "../deployment/keys.ts";
import { secretNameFor } from "./names.ts";

/** A line of an env file that reads back as exactly this value. */
export function envLine(name: string, value: string): string {
  const lines = ["", "'", '"', "`"].map((quote) => `${name}=${quote}${value}${quote}`);
  const line = lines.find((candidate) => parseEnv(`${candidate}\nNEXT="'\`"\n`)[name] === value);
  if (!line)
    throw new CliError(
      `The value for ${name} cannot be written to an env file exactly. Add that server by hand.`,
    );
  return line;
}

/** Secrets on their way into the secrets file. None that is there already is ever replaced. */
export class NewSecrets {
  readonly #deployment: Deployment;
  readonly #values = new Map<string, string>();

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
  }

  keep(nameParts: string[], value: string): string {
    const name = secretNameFor(nameParts, (candidate) => (this.get(candidate) ?? value) !== value);
    this.#values.set(name, value);
    return name;
  }

  get(name: string): string | undefined {
    return this.#values.get(name) ?? this.#deployment.secret(name);
  }

  /** Writes those of `names` that the file lacks, and gives their names. */
  save(names: string[]): string[] {
    const path = secretsPath(this.#deployment.dir, this.#deployment.environment);
    const stored = readEnvFile(path);
    const added = [...this.#values].filter(([name]) => names.includes(name) && !stored[name]);
    if (added.length === 0) return [];
    const lines = added.map(([name, value]) => `${envLine(name, value)}\n`);
    appendFileSync(path, `\n${lines.join("")}`, { mode: 0o600, flush: true });
    chmodSync(path, 0o600);
    return added.map(([name]) => name);
  }
}
