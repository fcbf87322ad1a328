import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { CliError } from "../command.ts";
import { readText, writeWhole } from "../files.ts";

export const RECORD_FILE = "imported-tools.json";

const Recorded = z.record(z.string(), z.array(z.string()));

/**
 * Every tool that an import has seen, by `workload/connector`. One that is here and not in the manifest was
 * removed by the user. The file belongs beside the manifest, in version control.
 */
export class ImportRecord {
  readonly #path: string;
  readonly #seen: Map<string, string[]>;

  constructor(dir: string) {
    this.#path = join(dir, RECORD_FILE);
    try {
      const recorded = existsSync(this.#path) ? Recorded.parse(JSON.parse(readText(this.#path))) : {};
      this.#seen = new Map(Object.entries(recorded));
    } catch {
      throw new CliError(`${this.#path} is damaged. Restore it: it says which tools you have removed.`);
    }
  }

  seen(workload: string, connector: string): string[] | undefined {
    return this.#seen.get(`${workload}/${connector}`);
  }

  add(workload: string, connector: string, tools: string[]): void {
    this.#seen.set(`${workload}/${connector}`, [
      ...new Set([...(this.seen(workload, connector) ?? []), ...tools]),
    ]);
  }

  save(): void {
    writeWhole(this.#path, `${JSON.stringify(Object.fromEntries(this.#seen), null, 2)}\n`, 0o644);
  }
}
