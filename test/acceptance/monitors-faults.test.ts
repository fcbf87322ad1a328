import { afterAll, beforeAll, expect, it } from "vitest";
import { loadDeployment } from "../../cli/deployment/deployment.ts";
import { PageServer } from "../../cli/gates/page-server.ts";
import { Agent } from "../../cli/operator/agent.ts";
import { planOf } from "../../cli/plan/plan.ts";
import { reservePorts } from "../../cli/stack/ports.ts";
import { Stack } from "../../cli/stack/stack.ts";
import { contentOf } from "../support/calls.ts";
import { deploymentFolder, writeManifest } from "../support/cli.ts";
import { until } from "../support/deployment.ts";
import { CAPTURE_TOOLS, eventsOf, monitorsAt, served } from "../support/monitors.ts";

/**
 * The real captures Worker, with a bucket that asks the test's site before and after each write, notices that go to
 * that site, and a `fetch` that goes around the address guard as a bug in a parser might.
 */
const instrumented = (site) => `
  import { Monitors as Real } from "./index.js";
  export * from "./index.js";
  const ask = async (path, body) => {
    if ((await fetch("${site.url("")}" + path, { method: "POST", body })).status === 500) throw new Error("refused");
  };
  export class Monitors extends Real {
    constructor(ctx, env) {
      const put = async (key, ...rest) => {
        await ask("/before-" + key.split("/").pop());
        await env.BUCKET.put(key, ...rest);
        await ask("/after-" + key.split("/").pop());
      };
      const BUCKET = new Proxy(env.BUCKET, { get: (real, name) => (name === "put" ? put : real[name].bind(real)) });
      super(ctx, { ...env, BUCKET, OWNER: { notify: ({ payload }) => ask("/notice", payload.text) } });
    }
  }
  export default {
    async fetch(request, env, ctx) {
      const { target, backlog } = await request.json();
      if (backlog) return Response.json(await ctx.exports.Captures({ props: { workload: backlog } }).backlog());
      return Response.json(await fetch(target).then(({ status }) => status, () => "blocked"));
    },
  };`;

const CROWD = Array.from({ length: 8 }, (_, n) => `crowd-${n}`);

let site, inside, ports, dir, stack, muninn;

/** Kills the runtime, if it runs, and starts it on the same state. */
async function restart({ capabilities = ["workloads", "monitors"], schedule } = {}) {
  await stack?.stop();
  const options = { stateIn: dir, port: ports.base, allowedSources: [site.host], log() {} };
  stack = await Stack.prepare(loadDeployment(dir, "local"), { capabilities }, options);
  const captures = stack.plan.worker("captures");
  // A manifest cannot ask for more than one check a minute.
  for (const monitor of captures.settings.monitors)
    if (monitor.schedule && schedule) monitor.schedule = schedule;
  captures.localSetUps.push(({ options }) => {
    options.modules.unshift({ type: "ESModule", path: "/instrumented.js", contents: instrumented(site) });
  });
  await stack.start();
  muninn = Agent.withToken("muninn", stack.local.workloads.muninn);
}

async function askWorker(question) {
  const worker = await stack.miniflare.getWorker("pantheon-captures-local");
  return (await worker.fetch("http://captures/", { method: "POST", body: JSON.stringify(question) })).json();
}

async function storedKeys() {
  const bucket = await stack.miniflare.getR2Bucket("BUCKET", "pantheon-captures-local");
  return (await bucket.list()).objects.map(({ key }) => key);
}

function run(monitor_id, page) {
  site.pages.set(`/${monitor_id}`, page);
  return muninn.call("captures.run", { monitor_id });
}

/** Starts a check, and kills the runtime when it reaches that point in storing. */
async function crashAt(point, monitor_id, page, meanwhile) {
  let reached = false;
  site.pages.set(point, () => (reached = true));
  const lost = run(monitor_id, page).catch(() => {});
  await until(() => reached);
  expect(await eventsOf(muninn, monitor_id)).toEqual([]);
  site.pages.delete(point);
  site.pages.set(`/${monitor_id}`, meanwhile);
  await restart();
  await lost;
}

const textsOf = async (id) =>
  Promise.all(
    (await eventsOf(muninn, id)).map(
      async ({ capture_id }) => (await contentOf(muninn, "captures.read", { capture_id })).text,
    ),
  );

const notices = (id) =>
  site.visitsTo("/notice").flatMap(({ body }) => (body.includes(` ${id} `) ? [body] : []));

beforeAll(async () => {
  [site, inside, ports] = await Promise.all([
    new PageServer().start(),
    new PageServer().start(),
    reservePorts(),
  ]);
  dir = deploymentFolder({
    retention: { captures: "30d" },
    monitors: monitorsAt(site, {
      stored: {},
      halfway: {},
      full: {},
      flaky: {},
      moved: {},
      waiting: {},
      aged: {},
      timed: { schedule: "0 0 29 2 *" },
      ...Object.fromEntries(CROWD.map((id) => [id, { schedule: "0 0 29 2 *" }])),
      idle: { schedule: "0 0 29 2 *", enabled: false },
    }),
    workloads: { muninn: { tools: CAPTURE_TOOLS, rate_limit: "60000/m" } },
  });
  await restart();
});

afterAll(async () => {
  await stack?.stop();
  ports.release();
  for (const server of [site, inside]) server.stop();
});

it("blocks a private address in the runtime, even for code that skips the guard", async () => {
  site.pages.set("/allowed", "Open");
  expect(await askWorker({ target: site.url("/allowed") })).toBe(200);
  expect(await askWorker({ target: inside.url("/") })).toBe("blocked");
  expect(await askWorker({ target: inside.url("/").replace("127.0.0.1", "localhost") })).toBe("blocked");
  site.pages.set("/bounce", served("", { location: inside.url("/") }, 302));
  expect(await askWorker({ target: site.url("/bounce") })).toBe("blocked");
  expect(inside.visits).toEqual([]);
});

it("loses no event and makes no second one when it crashes between storing and publishing", async () => {
  // The source is gone after the crash, so the event can only come from what was stored.
  await crashAt("/after-raw", "stored", "Seen once", served("", {}, 503));
  await until(async () => (await eventsOf(muninn, "stored")).length > 0);
  site.pages.set("/stored", "Seen once");
  expect((await stack.api.post("/api/monitors/stored/run")).changed).toBe(false);
  expect(await textsOf("stored")).toEqual(["Seen once"]);
});

it("publishes nothing of a capture that a crash left half stored, and leaves nothing of it behind", async () => {
  await crashAt("/before-raw", "halfway", "Half stored", "Whole");
  await stack.api.post("/api/monitors/halfway/run");
  expect(await textsOf("halfway")).toEqual(["Whole"]);
  const { events } = await contentOf(muninn, "captures.events");
  expect(await storedKeys()).toHaveLength(2 * events.length);
});

it("says so when storage fails, and publishes the change once it works again", async () => {
  site.pages.set("/before-raw", served("", {}, 500));
  expect((await run("full", "Open")).safe_message).toContain("could not be stored");
  expect((await stack.api.get("/api/monitors/full")).checks[0].failure.stage).toBe("storage");
  expect(await eventsOf(muninn, "full")).toEqual([]);
  site.pages.delete("/before-raw");
  await run("full", "Open");
  expect(await textsOf("full")).toEqual(["Open"]);
});

it("refuses to hand over a capture whose stored text was altered", async () => {
  const { capture_id } = (await run("full", "Altered later")).result.structuredContent;
  const bucket = await stack.miniflare.getR2Bucket("BUCKET", "pantheon-captures-local");
  await bucket.put(`captures/${capture_id}/text`, "Something else");
  expect((await muninn.call("captures.read", { capture_id })).safe_message).toContain(
    "does not match its hash",
  );
});

it("tells the owner once when a monitor keeps failing, and once when it recovers", async () => {
  const down = served("", {}, 504);
  for (const page of [down, down, "Open", down, down, down, down, down, "Open", "Open"])
    await run("flaky", page);
  await until(() => notices("flaky").some((text) => text.includes("recovered")));
  expect(notices("flaky").sort()).toEqual([
    expect.stringMatching(/^The monitor flaky has been failing since .* The source answered 504\.$/),
    "The monitor flaky has recovered.",
  ]);
});

it("tells the owner at once where a refused redirect points", async () => {
  await run("moved", served("", { location: inside.url("/new-home") }, 301));
  expect(await until(() => notices("moved")[0])).toContain(inside.url("/new-home"));
  expect(inside.visits).toEqual([]);
});

it("counts events as a workload's backlog until it pulls them", async () => {
  await contentOf(muninn, "captures.events");
  const { event_id } = (await run("waiting", "A")).result.structuredContent;
  await run("waiting", "B");
  expect(await askWorker({ backlog: "muninn" })).toEqual({ count: 2, oldest_event_id: event_id });
  await contentOf(muninn, "captures.events");
  expect(await askWorker({ backlog: "muninn" })).toEqual({ count: 0, oldest_event_id: null });
});

it("checks on its own schedule, and not while it or the capability is off", async () => {
  site.pages.set("/timed", "Open");
  await restart({ schedule: "* * * * * *" });
  await until(() => ["timed", ...CROWD].every((id) => site.visitsTo(`/${id}`).length >= 2));
  expect(await textsOf("timed")).toEqual(["Open"]);
  expect(site.visitsTo("/idle")).toEqual([]);

  await restart({ schedule: "* * * * * *", capabilities: ["workloads"] });
  const visits = site.visits.length;
  expect((await run("timed", "Closed")).status).toBe(403);
  await expect(stack.api.post("/api/monitors/timed/run")).rejects.toThrow("Monitors are off");
  await new Promise((resolve) => setTimeout(resolve, 1200));
  expect(site.visits).toHaveLength(visits);
});

it("prunes old captures, but never a baseline or an undelivered event", async () => {
  writeManifest(dir, { ...loadDeployment(dir, "local").input, retention: { captures: "100ms" } });
  await restart();
  const kept = async () =>
    (await stack.api.get("/api/monitors/aged")).captures.map(({ capture_id }) => capture_id);
  const capture = async (page) => (await run("aged", page)).result.structuredContent.capture_id;
  const pulled = await capture("A");
  await contentOf(muninn, "captures.events");
  const [undelivered, baseline] = [await capture("B"), await capture("C")];
  await until(async () => !(await kept()).includes(pulled));
  await new Promise((resolve) => setTimeout(resolve, 400));
  expect(await kept()).toEqual([baseline, undelivered]);

  await contentOf(muninn, "captures.events");
  await until(async () => (await kept()).length === 1);
  expect(await kept()).toEqual([baseline]);
  expect((await storedKeys()).filter((key) => key.includes(pulled) || key.includes(undelivered))).toEqual([]);
});

it("allows a local source only in the local environment, and will not deploy a private one", async () => {
  const manifest = { environments: { staging: {} }, monitors: monitorsAt(inside, { home: {} }) };
  const folder = deploymentFolder(manifest);
  const planned = (environment, allowedSources) =>
    planOf(loadDeployment(folder, environment), { capabilities: [], urlOf: () => "", allowedSources });
  const deployed = await planned("staging", [inside.host]);
  expect(deployed.worker("captures").settings.allowedOrigins).toEqual([]);
  expect(deployed.blockers).toContainEqual(expect.stringContaining("monitors.home.source"));
  await expect(planned("local", [inside.url("/")])).rejects.toThrow("HOST:PORT");
});
