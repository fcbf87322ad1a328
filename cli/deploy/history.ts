import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Deployment } from "../deployment/deployment.ts";
import { readText, writeWhole } from "../files.ts";

/** What earlier deploys may have left at Cloudflare. It is written before each step, so it survives a failure. */
const History = z.object({
  /** The names of each Worker's secrets. */
  workers: z.record(z.string(), z.array(z.string())),
  /** Whether calls may be running there. */
  serving: z.boolean(),
});
export type History = z.infer<typeof History>;

function pathOf({ dir, environment }: Deployment): string {
  return join(dir, `deployed.${environment}.json`);
}

export function readHistory(deployment: Deployment): History {
  const path = pathOf(deployment);
  return existsSync(path) ? History.parse(JSON.parse(readText(path))) : { workers: {}, serving: false };
}

export function writeHistory(deployment: Deployment, history: History): void {
  writeWhole(pathOf(deployment), `${JSON.stringify(history, null, 2)}\n`, 0o644);
}
