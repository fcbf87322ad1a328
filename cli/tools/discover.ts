import { type Result, refuse } from "../../shared/errors/result.ts";
import { type Connector, connectorSettingsOf, secretsOf } from "../../shared/manifest/workloads.ts";
import type { Upstream } from "../../shared/platform/upstream.ts";
import { openConnector } from "../../shared/tools/connectors.ts";
import type { Offered } from "../../shared/tools/definition.ts";
import type { Deployment } from "../deployment/deployment.ts";
import { bridgeFor } from "../stdio/program.ts";

const LOG_LINES_SHOWN = 3;

const IS_HEIMDALL = refuse("validation_failed", "is_heimdall", "It is a Pantheon gateway itself.");

/** Asks a connector for its tools, from this process and through the same client as the Ledger. It calls none. */
export async function discover(
  entry: Connector,
  place: Pick<Deployment, "dir" | "secret">,
): Promise<Result<Offered[]>> {
  const missing = secretsOf(entry).filter((name) => place.secret(name) === undefined);
  if (missing.length > 0)
    return refuse("validation_failed", "secret_missing", `The secret ${missing.join(", ")} is not set.`);

  const logged: string[] = [];
  const bridge = entry.command
    ? bridgeFor(entry, place, (line) => logged.push(line.slice(0, 300)))
    : undefined;
  const upstream: Upstream = {
    ...entry,
    url: entry.url ?? "http://stdio/mcp",
    binding: bridge && "PANTHEON_STDIO",
    timeoutMs: entry.timeout,
  };
  const env = {
    ...Object.fromEntries(secretsOf(entry).map((name) => [name, place.secret(name)])),
    PANTHEON_STDIO: { fetch: (url: string, init: RequestInit) => bridge?.fetch(new Request(url, init)) },
  };
  const memory = { get: () => undefined, set: () => {} };
  const connector = openConnector(connectorSettingsOf("", entry, upstream), {
    reference: "import",
    env,
    memory,
  });
  try {
    if (bridge && !(await bridge.started())) {
      const lastWords = logged.slice(-LOG_LINES_SHOWN).join(" | ");
      return refuse("connector_unavailable", "did_not_start", `It did not start. ${lastWords}`);
    }
    const identity = await connector.identify();
    if (!identity.ok) return identity;
    if (identity.value.name === "heimdall") return IS_HEIMDALL;
    return await connector.definitions();
  } finally {
    await connector.close();
    await bridge?.stop();
  }
}
