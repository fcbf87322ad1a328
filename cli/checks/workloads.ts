import { resolve } from "node:path";
import { ChainVerifier } from "../../shared/audit/chain.ts";
import type { AuditRecord } from "../../shared/audit/record.ts";
import type { Credential } from "../../shared/identity/credentials.ts";
import { signRequest } from "../../shared/identity/signed-request.ts";
import type { Manifest } from "../../shared/manifest/manifest.ts";
import { type Connector, componentOf } from "../../shared/manifest/workloads.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import { Agent } from "../operator/agent.ts";

/** The user's connectors that have a pin. Their version is asked for; their tools are never called. */
function pinnedConnectors(
  manifest: Manifest,
): { workload: string; name: string; component: string; entry: Connector }[] {
  return Object.entries(manifest.workloads)
    .flatMap(([workload, { connectors }]) =>
      Object.entries(connectors).map(([name, entry]) => ({
        workload,
        name,
        entry,
        component: componentOf(name, entry),
      })),
    )
    .filter(({ component }) => Object.hasOwn(manifest.components, component));
}

async function signingAgent({ stack, first }: Rig): Promise<Agent> {
  const issued = await stack.api.post<Credential>("/api/keys", { workload: "first", kind: "signing" });
  return new Agent({ ...issued, url: first.credential.url });
}

async function statusOfListing({ credential }: Agent, token?: string): Promise<number> {
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  return (await fetch(`${credential.url}/v1/tools`, { headers })).status;
}

const LISTING = { method: "GET", path: "/v1/tools", body: "" };

const checks: Check[] = [
  {
    name: "each workload reaches its connector as itself",
    kind: "positive",
    expected: ["first", "second"],
    async run({ first, second, canary }) {
      for (const agent of [first, second]) await agent.call("canary.echo", { text: "identity" });
      return canary.callsWith("identity").map(({ identity }) => identity);
    },
  },
  {
    name: "discovery fails without a credential, and with another workload's",
    kind: "negative",
    expected: [401, 401],
    run: ({ first, second }) =>
      Promise.all([statusOfListing(first), statusOfListing(first, second.credential.key)]),
  },
  {
    name: "a request cannot name its caller, its connector or an unlisted tool",
    kind: "negative",
    expected: { statuses: [400, 400, 403], effects: 0 },
    async run({ second, canary }) {
      const args = { text: "smuggled" };
      const answers = [
        await second.call("canary.echo", args, { caller: { workload: "first" } }),
        await second.call("canary.echo", args, { connector: "first/canary" }),
        await second.call("write", args),
      ];
      return { statuses: answers.map(({ status }) => status), effects: canary.callsWith("smuggled").length };
    },
  },
  {
    name: "a signed request works once, at its own workload, until it expires",
    kind: "negative",
    expected: { elsewhere: 401, once: 200, replayed: 401, expired: 401 },
    async run(rig) {
      const { credential } = await signingAgent(rig);
      const token = await signRequest(credential, LISTING);
      return {
        elsewhere: await statusOfListing(rig.second, token),
        once: await statusOfListing(rig.first, token),
        replayed: await statusOfListing(rig.first, token),
        expired: await statusOfListing(
          rig.first,
          await signRequest(credential, LISTING, Date.now() - 600_000),
        ),
      };
    },
  },
  {
    name: "a request id is answered from the record, and is bound to its arguments",
    kind: "retry",
    expected: { statuses: [200, 200, 409], effects: 1 },
    async run({ first, canary }) {
      const statuses: number[] = [];
      for (const text of ["retried", "retried", "altered"])
        statuses.push((await first.call("canary.echo", { text }, { request_id: "retry" })).status);
      return { statuses, effects: canary.callsWith("retried").length };
    },
  },
  {
    name: "a revoked key stays out after a restart, and the others work",
    kind: "restart",
    expected: { revoked: 401, other: 200 },
    async run(rig) {
      const agent = await signingAgent(rig);
      await rig.stack.api.post(`/api/keys/${agent.credential.key_id}/revocation`);
      const status = async (caller: Agent): Promise<number> =>
        (await caller.call("canary.echo", { text: "revoked" })).status;
      return async () => ({ revoked: await status(agent), other: await status(rig.first) });
    },
  },
  {
    name: "the audit shows the derived caller, holds no argument, and links up across a restart",
    kind: "restart",
    expected: {
      events: ["second tool.dispatched", "second tool.completed"],
      holdsArgument: false,
      broken: [],
    },
    async run({ second, stack, stage }) {
      await second.call("canary.echo", { text: stage.namespace }, { request_id: "audited" });
      return async () => {
        const lines = (await (await stack.api.request("/api/audit/export")).text())
          .split("\n")
          .filter(Boolean);
        const verifier = new ChainVerifier({});
        const records = lines
          .map((line): AuditRecord => JSON.parse(line))
          .filter(({ request_id }) => request_id === "audited");
        return {
          events: records.map(({ workload_id, event_type }) => `${workload_id} ${event_type}`),
          holdsArgument: JSON.stringify(records).includes(stage.namespace),
          broken: lines.flatMap((line) => verifier.add(line) ?? []),
        };
      };
    },
  },
];

export default {
  implementation: "durable-objects/ledger",
  isConfigured: () => true,
  components: (manifest) => [
    ...new Set([
      ...("canary" in manifest.components ? ["canary"] : []),
      ...pinnedConnectors(manifest).map(({ component }) => component),
    ]),
  ],
  configuration: pinnedConnectors,
  stage({ real, manifest }) {
    const connectors = pinnedConnectors(real.manifest).map(({ workload, name, component, entry }, index) => [
      `pinned-${index}`,
      {
        ...real.input.workloads[workload]?.connectors?.[name],
        component,
        ...(entry.command && { cwd: resolve(real.dir, entry.cwd ?? ".") }),
      },
    ]);
    if (connectors.length > 0) manifest.workloads.pinned = { connectors: Object.fromEntries(connectors) };
  },
  checks: () => checks,
} satisfies Capability;
