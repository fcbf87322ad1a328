import { existsSync, readFileSync } from "node:fs";
import type { Credential, KeyRecord } from "../../shared/identity/credentials.ts";
import { statePath, writeWhole } from "../files.ts";
import { Agent } from "../operator/agent.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import type { LocalFile } from "../operator/local-file.ts";

/** A token for each workload: the one from the last start, unless that was revoked or replaced. */
export async function localTokens(
  dir: string,
  api: ConsoleClient,
  urls: Record<string, string>,
): Promise<LocalFile["workloads"]> {
  const path = statePath(dir, "tokens.json");
  const stored: LocalFile["workloads"] = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  const { keys } = await api.get<{ keys: KeyRecord[] }>("/api/keys");
  const live = keys.filter((key) => !key.revoked_at && !key.expires_at).map((key) => key.key_id);

  const entries = await Promise.all(
    Object.entries(urls).map(async ([workload, url]) => {
      const earlier = stored[workload];
      if (earlier && live.includes(Agent.withToken(workload, earlier).credential.key_id))
        return [workload, { url, token: earlier.token }];
      return [
        workload,
        { url, token: (await api.post<Credential>("/api/keys", { workload, kind: "token" })).key },
      ];
    }),
  );
  const workloads = Object.fromEntries(entries);
  writeWhole(path, JSON.stringify(workloads));
  return workloads;
}
