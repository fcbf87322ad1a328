import { env } from "cloudflare:workers";
import { Retention } from "../../shared/manifest/audit.ts";
import { Workload } from "../../shared/manifest/workloads.ts";
import { policiesOf } from "../../shared/policy/resolve.ts";

/** Builds the settings in, as a deploy would. They take effect when a Ledger next wakes. */
export function deploySettings(entry = {}, overrides = {}) {
  const connectors = { mail: { type: "mcp", url: "http://upstream/mcp" } };
  const workload = Workload.parse({
    connectors,
    tools: { "mail.send": { connector: "mail", name: "send", ...entry } },
  });
  globalThis.PANTHEON_SETTINGS = JSON.stringify({
    environment: "local",
    worker: "heimdall-ody",
    workload: "ody",
    capabilities: ["workloads", "browser-approval", "writes"],
    owner: { id: "ada", pseudonym: "owner_1" },
    retention: Retention.parse({}),
    classifications: ["general"],
    rateLimit: { count: 100_000, perMs: 1000 },
    connectors: {
      mail: {
        type: "mcp",
        upstream: { url: "http://upstream/mcp", binding: "UPSTREAM", headers: {}, timeoutMs: 5000 },
      },
    },
    tools: policiesOf(workload),
    ...overrides,
  });
}

/** A real Ledger with one tool, `mail.send`. `effects` are the arguments that reached its upstream. */
export async function freshLedger(entry = {}, overrides = {}) {
  deploySettings(entry, overrides);
  globalThis.effects = [];
  const name = crypto.randomUUID();
  const stub = () => env.LEDGER.getByName(name);
  const keyId = await stub().issueKey({ kind: "token" });
  const send = (args, { request_id = crypto.randomUUID(), key = keyId, via = "http" } = {}) =>
    stub().call(
      { keyId: key },
      { via, request_id, task_id: "task", purpose: "test", tool: "mail.send", arguments: args },
    );
  return { stub, keyId, send, effects: globalThis.effects };
}
