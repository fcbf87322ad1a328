import type { KeyRequestBody } from "../../shared/console/api.ts";
import type { Credential } from "../../shared/identity/credentials.ts";
import type { Invocation } from "../command.ts";
import { deployedUrl } from "./deployed.ts";
import { requireStack } from "./local-file.ts";

export async function issueKey(invocation: Invocation, request: KeyRequestBody): Promise<Credential> {
  const issued = await (await invocation.api()).post<Omit<Credential, "url">>("/api/keys", request);
  const url =
    invocation.environment === "local"
      ? (requireStack(invocation.dir).workloads[request.workload]?.url ?? "")
      : deployedUrl(await invocation.deployment(), `heimdall-${request.workload}`);
  return { ...issued, url };
}
