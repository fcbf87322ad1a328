// Times the broker's tools through a gateway, on small and large inputs: node test/bench/broker.ts
import { BROKER_TOOLS, BrokerWorld, startMaintenance, update } from "../support/broker.ts";
import { answerOf } from "../support/calls.ts";
import { freshDeployment } from "../support/deployment.ts";

const ROUNDS = 5;
const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join("\n");

async function time(name, work) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const started = performance.now();
    await work(round);
    times.push(performance.now() - started);
  }
  console.log(`${name.padEnd(44)} ${times.sort((a, b) => a - b)[ROUNDS >> 1].toFixed(1)} ms`);
}

const world = await new BrokerWorld().start();
const workloads = { ody: { classifications: ["private"], rate_limit: "100000/m", tools: BROKER_TOOLS } };
const stack = await freshDeployment({ ...world.manifest(), workloads }, { secrets: world.secrets });
try {
  const ody = stack.agent("ody");
  const check = () => answerOf(ody.call("update.check", { component: "ody" }));
  await time("update, from check to healthy", (round) => world.release(`1.5.${round}`) && update(stack, ody));
  world.release("1.6.0");
  await time("update.check, 7 releases", check);
  for (let n = 0; n < 93; n++) world.release(`1.7.${n}`, {}, { body: "A change. ".repeat(5000) });
  await time("update.check, 100 releases of 50 KB", check);
  await time("maintenance.diagnose", () => answerOf(ody.call("maintenance.diagnose", { service: "ody" })));

  const limits = { maximum_actions: 500, maximum_worker_runs: 50 };
  const session = await startMaintenance(stack, ody, { services: ["ody"], limits });
  await session.do("branch");
  const large = (round) => lines(9000, (n) => `setting_${n}: ${n % 100 ? "value" : round}`);
  await time("maintenance.commit, one line", (round) => answerOf(session.commit({ "config/a": `${round}` })));
  await time("maintenance.commit, 180 KB", (round) => answerOf(session.commit({ "config/b": large(round) })));
  await time("maintenance.read, 180 KB", () => session.do("read", { path: "config/b" }));
  world.stack.log = lines(500, (n) => `GET https://example.com/page/${n} 200`);
  await time("maintenance.logs, 500 lines with URLs", () =>
    session.do("logs", { service: "ody", lines: 500 }),
  );
} finally {
  await Promise.all([stack.dispose(), world.stop()]);
}
