import { randomUUID } from "node:crypto";
import { isPaired } from "../channels/pairing.ts";
import { stageSignal } from "../channels/relays.ts";
import { postSignal, type SignalMessage } from "../channels/signal-webhook.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import { until } from "../gates/until.ts";
import type { Answer } from "../operator/agent.ts";

let clockMs = Date.now();

/** Makes a request, and reads its id off the prompt, as the owner would. */
async function ask(
  { first, stage }: Rig,
  text: string,
  tool = "canary.ask",
): Promise<{ asked: Answer; id: string }> {
  const { sent } = await stageSignal(stage);
  const asked = await first.call(tool, { text });
  const prompt = await until(() => sent.find(({ message }) => message.includes(`"${text}"`)));
  return { asked, id: /\/deny (\w+)/.exec(prompt.message)?.[1] ?? "" };
}

async function type({ stage, stack }: Rig, text: string, changes?: Partial<SignalMessage>): Promise<void> {
  await postSignal(stack, {
    sender: (await stageSignal(stage)).owner,
    text,
    sentAtMs: ++clockMs,
    ...changes,
  });
}

async function told({ stage }: Rig, ...words: string[]): Promise<boolean> {
  const { sent } = await stageSignal(stage);
  return until(() => sent.some(({ message }) => words.every((word) => message.includes(word))));
}

const checks: Check[] = [
  {
    name: "the owner is asked on Signal, approves there, and is told the outcome",
    kind: "positive",
    expected: { state: "succeeded", effects: 1, via: "signal", told: true },
    async run(rig) {
      const { asked, id } = await ask(rig, "by phone");
      await type(rig, `/Approve ${id.toLowerCase()}.`);
      const { state } = await rig.first.outcome(asked);
      const record = (await rig.stack.api.approvals()).find(
        ({ approval_id }) => approval_id === asked.approval?.approval_id,
      );
      return {
        state,
        effects: rig.canary.callsWith("by phone").length,
        via: record?.decided_via,
        told: await told(rig, id, "and ran"),
      };
    },
  },
  {
    name: "a stranger or a group cannot approve, and the owner can still deny",
    kind: "negative",
    expected: { state: "denied", effects: 0 },
    async run(rig) {
      const { asked, id } = await ask(rig, "by a stranger");
      await type(rig, `/approve ${id}`, { sender: randomUUID() });
      await type(rig, `/approve ${id}`, { group: "Z3JvdXA=" });
      await type(rig, `/deny ${id}`);
      return {
        state: (await rig.first.outcome(asked)).state,
        effects: rig.canary.callsWith("by a stranger").length,
      };
    },
  },
  {
    name: "a request that is reserved for the console cannot be approved on Signal",
    kind: "negative",
    expected: { told: true, state: "pending" },
    async run(rig) {
      const { asked, id } = await ask(rig, "console only", "canary.console");
      await type(rig, `/approve ${id}`);
      return {
        told: await told(rig, id, "only through webui"),
        state: (await rig.first.outcome(asked, 0)).state,
      };
    },
  },
  {
    name: "a second approval, on Signal or in the console, runs nothing again",
    kind: "retry",
    expected: { told: true, console: 409, effects: 1 },
    async run(rig) {
      const { asked, id } = await ask(rig, "twice by phone");
      await type(rig, `/approve ${id}`);
      await type(rig, `/approve ${id}`);
      await rig.first.outcome(asked);
      return {
        told: await told(rig, id, "already decided"),
        console: await rig.stack.decide(asked, "approve_once"),
        effects: rig.canary.callsWith("twice by phone").length,
      };
    },
  },
  {
    name: "a prompt from before a restart can be answered after it",
    kind: "restart",
    expected: { state: "succeeded", effects: 1 },
    async run(rig) {
      const { asked, id } = await ask(rig, "phone after restart");
      return async () => {
        await type(rig, `/approve ${id}`);
        return {
          state: (await rig.first.outcome(asked)).state,
          effects: rig.canary.callsWith("phone after restart").length,
        };
      };
    },
  },
];

export default {
  implementation: "shared/channels",
  isConfigured: ({ signal }) => signal?.approvals === true,
  components: () => ["signal"],
  configuration: ({ signal, owner }) => [{ ...signal, chat: undefined }, owner.id, owner.signal],
  knownGaps: () => ["The checks send nothing to a real phone. `pantheon pair` does."],
  async stage(stage) {
    await stageSignal(stage);
    stage.first.tools["canary.console"] = { connector: "canary", name: "write", approve_via: ["webui"] };
  },
  checks: (manifest) => [isPaired(manifest), ...checks],
} satisfies Capability;
