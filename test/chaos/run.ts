// Kills the runtime again and again under mixed load, then checks that nothing happened twice, got lost or is stuck.
import { strict as assert } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { ChainVerifier } from "../../shared/audit/chain.ts";
import { auditRecords, freshDeployment, killRuntime } from "../support/deployment.ts";
import { insist } from "./insist.ts";
import { approvals } from "./loads/approvals.ts";
import { captures } from "./loads/captures.ts";
import { knowledge } from "./loads/knowledge.ts";
import { transcripts } from "./loads/transcripts.ts";
import { updates } from "./loads/updates.ts";

const KILLS = Number(process.argv[2] ?? 200);
const MAX_UPTIME_MS = 1200;

setTimeout(() => assert.fail("The run took too long."), 300_000 + KILLS * 10_000).unref();

const named = Object.entries({ approvals, knowledge, transcripts, captures, updates });
const loads = await Promise.all(named.map(async ([name, setUp]) => ({ name, ...(await setUp()) })));
const merged = (key) => Object.assign({}, ...loads.map((load) => load[key]));
const workloads = Object.entries(merged("workloads")).map(([name, entry]) => [
  name,
  { rate_limit: "100000/m", ...entry },
]);
const stack = await freshDeployment(
  { ...merged("manifest"), workloads: Object.fromEntries(workloads) },
  { secrets: merged("secrets"), allowedSources: loads.flatMap((load) => load.allowedSources ?? []) },
);

let isRaging = true;

async function kill() {
  for (let kills = 1; kills <= KILLS && isRaging; kills++) {
    await sleep(Math.random() * MAX_UPTIME_MS);
    killRuntime();
    // A static file, so that objects are woken by their alarms and their callers, and not by us.
    await insist("the runtime's return", () =>
      fetch(`${stack.api.url}/style.css`, { signal: AbortSignal.timeout(5000) }),
    );
    if (kills % 20 === 0) console.log(`${kills} kills`);
  }
  isRaging = false;
}

async function restartUpstreams() {
  const upstreams = loads.flatMap((load) => load.upstream ?? []);
  for (let turn = 0; isRaging; turn++) {
    await sleep(Math.random() * 3000);
    await upstreams[turn % upstreams.length].stop();
    await sleep(Math.random() * 400);
    await upstreams[turn % upstreams.length].start();
  }
}

async function work(load) {
  while (isRaging) await load.step(stack);
}

try {
  await Promise.all([
    kill(),
    restartUpstreams(),
    ...loads.flatMap((load) => Array.from({ length: load.lanes ?? 1 }, () => work(load))),
  ]);

  const records = await auditRecords(stack);
  for (const load of loads) console.log(`${load.name}: ${await load.verify(stack, records)}`);
  await insist("every running call", async () =>
    (await stack.api.health()).ledgers.every(({ running }) => running === 0),
  );
  const verifier = new ChainVerifier({});
  assert.deepEqual(
    records.flatMap((record) => verifier.add(JSON.stringify(record)) ?? []),
    [],
  );
  assert.equal(
    records.filter(({ stream }) => stream.includes("@")).length,
    0,
    "a stream broke and began again",
  );
  console.log(
    `${KILLS} kills: no duplicate effect, no lost write, no stuck job. ${records.length} audit records verify.`,
  );
} catch (error) {
  console.error(error);
  process.exitCode = 1;
} finally {
  isRaging = false;
  await stack.dispose();
  await Promise.all(loads.map((load) => load.stop?.()));
}
process.exit();
