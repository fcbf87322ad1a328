// Times the exporter and the handoff through the console's API and Heimdall. Run: node test/bench/transcripts.ts
import { ScriptedMuninn } from "../../cli/transcripts/muninn.ts";
import { HermesStandIn } from "../stand-ins/hermes.ts";
import { freshDeployment } from "../support/deployment.ts";

const OWNER = "11111111-2222-4333-8444-555555555555";
const PROSE =
  "The boiler was serviced on Tuesday, see https://example.com/report?page=2 for what they found. ";

const hermes = await new HermesStandIn("later").start();
const tools = {
  "transcripts.lease": {},
  "transcripts.read": {},
  "transcripts.commit": {},
  "mimir.draft": { decision: "allow" },
};
const stack = await freshDeployment(
  {
    ...hermes.manifest(),
    owner: { id: "ada", signal: OWNER },
    knowledge: { pages: { type: "embedded" } },
    transcripts: { sources: ["signal"], quiet_period: 0 },
    workloads: { muninn: { classifications: ["general", "private"], rate_limit: "100000/m", tools } },
  },
  { secrets: hermes.secrets },
);

function converse(id, turns, text = PROSE.repeat(3)) {
  if (!hermes.sessions.has(id)) hermes.sessions.create(id, { source: "signal", user_id: OWNER });
  for (let n = 0; n < turns; n++) {
    hermes.sessions.append(id, { role: "user", content: `${n} ${text}` });
    hermes.sessions.append(id, { role: "assistant", content: `${n} ${PROSE}` });
  }
}

async function time(label, work) {
  const start = performance.now();
  const outcome = await work();
  console.log(`${label.padEnd(56)}${(performance.now() - start).toFixed(0).padStart(7)} ms  ${outcome}`);
}

async function pass() {
  const { fetched, published, deferred } = await stack.api.post("/api/transcripts/export");
  return `${fetched} fetched, ${published} published, ${deferred} deferred`;
}

async function twoPasses(label) {
  await time(`${label}, observing`, pass);
  await time(`${label}, publishing`, pass);
}

try {
  converse("small", 3);
  await twoPasses("1 conversation of 3 turns");
  converse("long", 5000);
  await twoPasses("1 of 5,000 turns");
  converse("long", 1);
  await twoPasses("one more turn in it");
  for (const [n, unit] of ["a", "token=", "https://a:", "sk-or-", "eyJ", "語", "xoxb-a-"].entries()) {
    converse(`odd-${n}`, 1, unit.repeat(200_000 / unit.length));
    await pass();
    await time(`200,000 characters of "${unit}"`, pass);
  }
  const muninn = new ScriptedMuninn(stack.agent("muninn"));
  await time("lease, read, draft and commit", async () => `${(await muninn.drain()).length} windows`);
  for (let n = 0; n < 1000; n++) converse(`many-${n}`, 3);
  await twoPasses("1,000 conversations");
  await time("1,000 conversations, unchanged", pass);
} finally {
  await Promise.all([stack.dispose(), hermes.stop()]);
}
