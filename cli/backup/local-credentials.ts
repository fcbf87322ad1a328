import { existsSync, readFileSync } from "node:fs";
import { newSecret } from "../../shared/crypto/ids.ts";
import { WORKLOAD_KEY } from "../../shared/identity/credentials.ts";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import type { Deployment } from "../deployment/deployment.ts";
import { until } from "../gates/until.ts";
import { isDevRunning } from "../operator/dev-lock.ts";
import { localFilePath } from "../operator/local-file.ts";

/** New workload keys make `dev` reload, which issues tokens in place of those that the restore revoked. */
export async function renewLocalCredentials({ dir, keys }: Deployment): Promise<boolean> {
  if (!isDevRunning(dir)) return false;
  const path = localFilePath(dir);
  const before = readFileSync(path, "utf8");
  for (const name of Object.keys(keys.all()))
    if (name.startsWith(WORKLOAD_KEY)) keys.replace(name, newSecret());
  return until(() => existsSync(path) && readFileSync(path, "utf8") !== before, 2 * MINUTE_MS).catch(
    () => false,
  );
}
