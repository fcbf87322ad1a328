import type { Capability, Check } from "../gates/capability.ts";
import { until } from "../gates/until.ts";

const checks: Check[] = [
  {
    name: "a low-risk write arrives once under its workload's identity, though it is retried",
    kind: "retry",
    expected: { statuses: [200, 200], identities: ["first"] },
    async run({ first, canary }) {
      const send = async (): Promise<number> =>
        (await first.call("canary.write", { text: "written" }, { request_id: "write" })).status;
      return {
        statuses: [await send(), await send()],
        identities: canary.callsWith("written").map(({ identity }) => identity),
      };
    },
  },
  {
    name: "nothing is written while paused",
    kind: "negative",
    expected: { code: "policy_denied", effects: 0 },
    async run({ first, stack, canary }) {
      await stack.api.post("/api/pause");
      const { code } = await first.call("canary.write", { text: "paused" });
      await stack.api.post("/api/resume");
      return { code, effects: canary.callsWith("paused").length };
    },
  },
  {
    name: "a write that a restart interrupts is unknown, and is never resent",
    kind: "restart",
    expected: { code: "outcome_unknown", effects: 1 },
    async run({ first, canary }) {
      first.call("canary.hang", { text: "interrupted" }).catch(() => {});
      await until(() => canary.callsWith("interrupted").length > 0);
      return async () => ({
        code: (await first.call("canary.hang", { text: "interrupted" })).code,
        effects: canary.callsWith("interrupted").length,
      });
    },
  },
];

export default {
  implementation: "durable-objects/ledger",
  isConfigured: () => true,
  stage({ first }) {
    first.tools["canary.write"] = { connector: "canary", name: "write", risk: "low", decision: "allow" };
    first.tools["canary.hang"] = { connector: "canary", name: "hang", risk: "low", decision: "allow" };
  },
  checks: () => checks,
} satisfies Capability;
