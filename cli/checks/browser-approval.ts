import { setTimeout as sleep } from "node:timers/promises";
import type { Capability, Check } from "../gates/capability.ts";

const BRIEF_MS = 150;

const checks: Check[] = [
  {
    name: "a call waits for the owner, then runs once however often it is approved",
    kind: "positive",
    expected: { asked: 202, before: 0, decisions: [200, 409, 409], state: "succeeded", effects: 1 },
    async run({ first, stack, canary }) {
      const asked = await first.call("canary.ask", { text: "approved" });
      const before = canary.callsWith("approved").length;
      const decisions = await Promise.all([1, 2, 3].map(() => stack.decide(asked, "approve_once")));
      const { state } = await first.outcome(asked);
      return {
        asked: asked.status,
        before,
        decisions: decisions.sort(),
        state,
        effects: canary.callsWith("approved").length,
      };
    },
  },
  {
    name: "a denied call never runs, and does not ask again",
    kind: "negative",
    expected: { late: 409, again: "policy_denied", effects: 0 },
    async run({ first, stack, canary }) {
      const asked = await first.call("canary.ask", { text: "denied" });
      await stack.decide(asked, "deny");
      const late = await stack.decide(asked, "approve_once");
      return {
        late,
        again: (await first.call("canary.ask", { text: "denied" })).code,
        effects: canary.callsWith("denied").length,
      };
    },
  },
  {
    name: "an expired call cannot be approved",
    kind: "negative",
    expected: { decision: 410, code: "approval_expired", effects: 0 },
    async run({ first, stack, canary }) {
      const asked = await first.call("canary.brief", { text: "expired" });
      await sleep(BRIEF_MS);
      const decision = await stack.decide(asked, "approve_once");
      return {
        decision,
        code: (await first.outcome(asked)).code,
        effects: canary.callsWith("expired").length,
      };
    },
  },
  {
    name: "an agent cannot decide",
    kind: "negative",
    expected: { decision: 401, state: "pending" },
    async run({ first, stack }) {
      const asked = await first.call("canary.ask", { text: "self-approved" });
      const { status } = await stack.api.send(`/api/approvals/${asked.approval?.approval_id}/decision`, {
        method: "POST",
        headers: { authorization: `Bearer ${first.credential.key}` },
        body: JSON.stringify({ decision: "approve_once" }),
      });
      return { decision: status, state: (await first.outcome(asked, 0)).state };
    },
  },
  {
    name: "retries share one approval, and changed arguments do not",
    kind: "retry",
    expected: { shared: true, mutated: "conflict" },
    async run({ first }) {
      const asked = await first.call("canary.ask", { text: "shared" });
      const retried = await first.call("canary.ask", { text: "shared" });
      const mutated = await first.call("canary.ask", { text: "mutated" }, { request_id: asked.request_id });
      return {
        shared: asked.approval !== undefined && asked.approval.approval_id === retried.approval?.approval_id,
        mutated: mutated.code,
      };
    },
  },
  {
    name: "a pending call survives a restart",
    kind: "restart",
    expected: { state: "succeeded", effects: 1 },
    async run({ first, stack, canary }) {
      const asked = await first.call("canary.ask", { text: "restarted" });
      return async () => {
        await stack.decide(asked, "approve_once");
        return { state: (await first.outcome(asked)).state, effects: canary.callsWith("restarted").length };
      };
    },
  },
];

export default {
  implementation: "shared/calls",
  isConfigured: () => true,
  configuration: ({ owner, environments }, environment) => [
    owner.id,
    environments[environment]?.access && [owner.email, environments[environment].access],
  ],
  stage({ first }) {
    first.tools["canary.ask"] = { connector: "canary", name: "write" };
    first.tools["canary.brief"] = { connector: "canary", name: "write", approval_expires: `${BRIEF_MS}ms` };
  },
  checks: () => checks,
} satisfies Capability;
