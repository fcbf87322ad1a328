import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { PageServer } from "../../cli/gates/page-server.ts";
import { render } from "../../cli/plan/render.ts";
import { ScriptedMuninn } from "../../cli/transcripts/muninn.ts";
import { DEFAULT_PROMPTS } from "../../shared/transcripts/muninn-runs.ts";
import { isOpen } from "../../shared/transcripts/schedule.ts";
import { HermesStandIn } from "../stand-ins/hermes.ts";
import { HermesRuns } from "../stand-ins/hermes-runs.ts";
import { runChecks } from "../support/checks.ts";
import { deploymentFolder } from "../support/cli.ts";
import { freshDeployment, MINIMAL, until } from "../support/deployment.ts";
import { CAPTURE_TOOLS, monitorsAt } from "../support/monitors.ts";

const OWNER = "11111111-2222-4333-8444-555555555555";
const SELDOM = "0 0 29 2 *";

let stack, hermes, profile;
/** What the owner's webhook has received. */
const notices = [];

function manifestWith(schedules) {
  const tools = {
    "transcripts.lease": {},
    "transcripts.read": {},
    "transcripts.commit": {},
    "mimir.draft": { decision: "allow" },
  };
  return {
    ...MINIMAL,
    ...hermes.manifest(),
    owner: { id: "ada", signal: OWNER },
    knowledge: { pages: { type: "embedded" } },
    notifications: { webhook: { url: `${hermes.url}/notices`, secret: "HERMES_KEY", full_text: true } },
    transcripts: {
      sources: ["signal"],
      quiet_period: 0,
      schedules: { hourly: SELDOM, nightly: SELDOM, ...schedules },
    },
    workloads: { ody: {}, muninn: { classifications: ["general", "private"], tools } },
  };
}

beforeAll(async () => {
  hermes = new HermesStandIn("later");
  profile = new HermesRuns(hermes);
  hermes.sessions.routes.post("/notices", async (c) => c.json(notices.push(await c.req.text())));
  await hermes.start();
  stack = await freshDeployment(manifestWith({ stalled_after: "1ms" }), { secrets: hermes.secrets });
});

afterAll(() => Promise.all([stack.dispose(), hermes.stop()]));

const status = () => stack.api.get("/api/transcripts");
const queue = (kind) => stack.api.post("/api/transcripts/runs", { kind });
const latest = async ({ run_id }) => (await status()).runs.find((run) => run.run_id === run_id);
const ended = (queued) => until(async () => [await latest(queued)].find((run) => !isOpen(run)));
const run = async (kind) => ended(await queue(kind));
const review = () => new ScriptedMuninn(stack.agent("muninn")).drain();

function converse(id) {
  hermes.sessions.create(id, { source: "signal", user_id: OWNER });
  hermes.sessions.append(id, { role: "user", content: "The boiler was serviced today." });
  hermes.sessions.append(id, { role: "assistant", content: "Noted." });
}

it("passes the checks of both capabilities, and leaves no session behind", async () => {
  const dir = deploymentFolder(manifestWith({}), hermes.secrets);
  const { checks, failed } = await runChecks(dir, ["transcripts", "muninn-schedules"]);
  expect(failed).toEqual([]);
  expect(checks.length).toBeGreaterThanOrEqual(8);
  expect(hermes.turns.filter(({ sessionId }) => hermes.sessions.has(sessionId))).toEqual([]);
  expect(profile.started.splice(0).every(({ input }) => input.includes("Use no tools"))).toBe(true);
});

it("exports hourly, and starts Muninn only once there is a backlog", async () => {
  profile.play = review;
  converse("boiler");
  expect((await run("hourly")).state).toBe("idle");
  expect(profile.started).toEqual([]);

  expect((await run("hourly")).state).toBe("completed");
  expect(profile.started).toMatchObject([{ input: DEFAULT_PROMPTS.hourly }]);
  expect(await status()).toMatchObject({ backlog: 0, checkpoint: { committed_sequence: 1 } });
  expect((await run("hourly")).state).toBe("idle");
});

it("reviews and reindexes nightly", async () => {
  const index = async () => (await stack.api.get("/api/index?wait=1")).last?.ticket ?? 0;
  const before = await index();
  expect(await run("nightly")).toMatchObject({ state: "completed", problems: [] });
  expect(profile.started.at(-1).input).toBe(DEFAULT_PROMPTS.nightly);
  await until(async () => (await index()) > before);
});

it("never overlaps two runs, also across a restart, and folds the ticks that it missed into one", async () => {
  const { promise, resolve } = Promise.withResolvers();
  profile.play = () => promise;
  profile.started.length = 0;
  const long = await queue("nightly");
  await until(async () => (await latest(long)).state === "running");
  const missed = [await queue("nightly"), await queue("nightly"), await queue("nightly")];
  await stack.start();
  expect([(await latest(long)).state, (await latest(missed[0])).state]).toEqual(["running", "queued"]);

  resolve();
  expect((await ended(missed[2])).state).toBe("completed");
  expect([profile.started.length, profile.mostAtOnce]).toEqual([2, 1]);
});

it("tells the owner, once, of a backlog that stops moving", async () => {
  profile.play = async () => {};
  converse("stuck");
  for (let n = 0; n < 5; n++) await run("hourly");
  await until(() => notices.some((text) => text.includes("not moving")));
  await run("hourly");
  expect(notices.filter((text) => text.includes("Transcript windows waiting: 1"))).toHaveLength(1);
  await review();
});

it("says why a run did not start", async () => {
  profile.refusals.push(429);
  expect(await run("nightly")).toMatchObject({
    state: "failed",
    problems: ["Hermes answered with status 429."],
  });
});

it("starts Muninn for capture events that it has not pulled", async () => {
  const site = await new PageServer().start();
  onTestFinished(() => site.stop());
  const manifest = { ...manifestWith({ run_timeout: "1m" }), monitors: monitorsAt(site, { pool: {} }) };
  Object.assign(manifest.workloads.muninn.tools, CAPTURE_TOOLS);
  await stack.start({ manifest, allowedSources: [site.host] });
  for (const hour of ["07:00", "08:00"]) {
    site.pages.set("/pool", `Pool opens ${hour}`);
    await stack.agent("muninn").call("captures.run", { monitor_id: "pool" });
  }
  profile.play = () => stack.agent("muninn").call("captures.events");
  expect([(await run("hourly")).state, (await run("hourly")).state]).toEqual(["completed", "idle"]);
});

it("stops a run that takes too long, and waits out one that may have started", async () => {
  await stack.start({ manifest: manifestWith({ run_timeout: "300ms" }) });
  profile.play = () => new Promise(() => {});
  expect(await run("nightly")).toMatchObject({
    state: "failed",
    problems: ["It was stopped after run_timeout."],
  });

  profile.refusals.push(502);
  const { state, started_at, ended_at } = await run("nightly");
  expect(state).toBe("unknown");
  expect(Date.parse(ended_at) - Date.parse(started_at)).toBeGreaterThanOrEqual(300);
});

it("runs by the clock, in Muninn's Heimdall alone, and only while its own gate is open", async () => {
  const manifest = manifestWith({ hourly: "* * * * * *" });
  const count = async () => (await status()).runs.length;
  const before = await count();
  await stack.start({ manifest, capabilities: ["workloads", "knowledge-read", "drafts", "transcripts"] });
  await expect(queue("hourly")).rejects.toThrow("schedules are off");
  await new Promise((resolve) => setTimeout(resolve, 1200));
  expect(await count()).toBe(before);

  await stack.start({ capabilities: undefined });
  await until(async () => (await count()) >= before + 2);
  const scheduled = render(stack.stack.plan).filter(
    ({ settings, config }) =>
      settings.schedules ||
      config.services.some(({ entrypoint }) => /^(MuninnRuns|Exporter)$/.test(entrypoint)),
  );
  expect(scheduled.map(({ plan }) => plan.name)).toEqual(["heimdall-muninn"]);
});
