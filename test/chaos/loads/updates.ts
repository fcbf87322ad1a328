import { strict as assert } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { BROKER_TOOLS, BrokerWorld } from "../../support/broker.ts";
import { decide, ending, finalAnswer, insist, tally } from "../insist.ts";

/** Updates, every third of them unhealthy, through a Komodo that is slow, drops replies and restarts. */
export async function updates() {
  const world = await new BrokerWorld().start();
  let deployed = [];
  world.komodo.around = async (name, carryOut) => {
    if (name === "DeployStack") deployed.push(/^APP_IMAGE=(\S+)/m.exec(world.stack.config.environment)[1]);
    const answer = carryOut();
    await sleep(Math.random() * 60);
    if (Math.random() < 0.05) throw Object.assign(new Error("Bad gateway"), { status: 502 });
    return answer;
  };
  const { broker } = world.manifest();
  // Only time spent looking counts towards it, and there is little of that between two kills.
  broker.components.ody.health.grace = "2s";
  const states = [];

  return {
    secrets: world.secrets,
    manifest: { broker },
    workloads: { ody: { classifications: ["general", "private"], tools: BROKER_TOOLS } },
    upstream: world.komodo,
    stop: () => world.stop(),

    async step(stack) {
      const agent = stack.agent("ody");
      const content = (tool, args) =>
        insist(tool, async () => (await agent.call(tool, args)).result?.structuredContent);
      const isHealthy = states.length % 3 !== 2;
      const [before, pin] = [
        world.stack.container.image,
        world.release(`2.${states.length}.0`, { status: isHealthy ? 200 : 500 }),
      ];
      deployed = [];

      const { proposal_id } = await content("update.check", { component: "ody" });
      const asked = await finalAnswer(agent, "update.apply", { proposal_id });
      await decide(stack, asked, "approve_once");
      const call = await ending(agent, asked);
      if (call.state === "failed" && call.code === "connector_unavailable") {
        // Komodo failed as the call began, and the agent is told that nothing ran. That must be true.
        const { steps, state } = await content("update.status", { proposal_id });
        assert.deepEqual([state, steps, deployed], ["awaiting-approval", [], []]);
        return states.push("not started");
      }
      assert.equal(call.state, "succeeded", call.message);
      const { state, steps } = await insist("a rollout", async () => {
        const proposal = await content("update.status", { proposal_id });
        if (proposal.steps.length > 0 && proposal.remaining_steps.length === 0) return proposal;
        throw new Error(JSON.stringify(proposal));
      });
      states.push(state);

      const story = `${state}: ${JSON.stringify(steps)}`;
      assert.equal(new Set(deployed).size, deployed.length, `an image was deployed twice. ${story}`);
      assert(
        (isHealthy ? ["succeeded", "rolled-back", "failed"] : ["rolled-back", "failed"]).includes(state),
        story,
      );
      assert.equal(world.stack.container.image, state === "succeeded" ? pin : before, story);
    },

    verify: async () => tally(states),
  };
}
