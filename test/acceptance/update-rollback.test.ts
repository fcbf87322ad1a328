import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { backUp } from "../../cli/backup/back-up.ts";
import { restore } from "../../cli/backup/restore.ts";
import { loadDeployment } from "../../cli/deployment/deployment.ts";
import { Canary } from "../../cli/gates/canary.ts";
import { Throwaway } from "../../cli/stack/throwaway.ts";
import { HermesStandIn } from "../stand-ins/hermes.ts";
import {
  BROKER_TOOLS,
  BrokerWorld,
  ending,
  STACK_SECRET,
  startMaintenance,
  startUpdate,
  update,
} from "../support/broker.ts";
import { answerOf, approvedCall } from "../support/calls.ts";
import {
  auditRecords,
  freshDeployment,
  MINIMAL,
  mcpClient,
  ownerCookie,
  until,
} from "../support/deployment.ts";

const ROLLED_BACK = ["backup-ody", "DeployStack", "StopStack", "restore-ody", "DeployStack"];
const NEVER = new Promise(() => {});

let world, hermes, dependent, stack, ody, manifest, secrets, oldPin;

beforeAll(async () => {
  world = await new BrokerWorld().start();
  dependent = await new Canary({ "ody-token": "ody" }).start();
  Object.defineProperty(dependent, "version", {
    get: () => world.stack.container?.behaviour.mcpVersion ?? world.stack.container?.behaviour.version ?? "0",
  });
  hermes = await new HermesStandIn().start();
  Object.defineProperty(hermes, "version", { get: () => world.stack.container?.behaviour.version });
  const connectors = { self: { type: "mcp", url: dependent.url, secret: "ODY_TOKEN", component: "hermes" } };
  manifest = {
    ...MINIMAL,
    ...hermes.manifest(),
    ...world.manifest({ pin: "hermes" }),
    workloads: {
      ody: { classifications: ["private"], rate_limit: "100000/m", connectors, tools: BROKER_TOOLS },
    },
  };
  secrets = { ...world.secrets, ...hermes.secrets, ODY_TOKEN: "ody-token" };
  stack = await freshDeployment(manifest, { secrets });
  ody = stack.agent("ody");
});

beforeEach(() => {
  world.reset();
  oldPin = world.stack.container.image;
});

afterAll(() => Promise.all([stack.dispose(), world.stop(), hermes.stop(), dependent.stop()]));

const check = (args) => ody.call("update.check", { component: "ody", ...args });
const migrates = (migrated) => Object.assign(migrated, { data: "migrated" });
const acknowledge = ({ proposal_id }) => stack.api.post(`/api/updates/${proposal_id}/acknowledgement`);
const notices = async () => JSON.stringify(await stack.api.get("/api/notices"));

describe("update proposals", () => {
  it("refuses a stack, image, path or command in a request, and any component that the manifest lacks", async () => {
    world.release("1.5.0");
    const extras = ["stack", "image", "path", "command", "to", "requested_by"].map((key) => ({ [key]: "x" }));

    for (const args of [
      ...extras,
      { component: "ody-stack" },
      { component: "constructor" },
      { channel: "nightly" },
    ])
      expect((await check(args)).code).toBe("validation_failed");
    const { proposal_id } = await answerOf(check());
    expect((await ody.call("update.apply", { proposal_id, image: "evil/ody" })).code).toBe(
      "validation_failed",
    );
    expect(world.executed).toEqual([]);
  });

  it("proposes 1.10.0 by digest over 1.9.0, past 1.8.4 and a prerelease", async () => {
    world.reset("1.9.0");
    const pin = world.release("1.10.0");
    world.release("1.11.0-alpha.1");
    world.release("1.8.4");

    const proposal = await answerOf(check());

    expect(proposal).toMatchObject({
      schema: "pantheon.update-proposal.v1",
      component: "ody",
      from: "1.9.0",
      to: "1.10.0",
      digest: pin.split("@")[1],
      source: "github:acme/ody",
      state: "awaiting-approval",
      request: { schema: "pantheon.update-request.v1", requested_by: "ada", current_version: "1.9.0" },
    });
    expect((await answerOf(check())).proposal_id).toBe(proposal.proposal_id);
    expect((await answerOf(check({ channel: "prerelease" }))).to).toBe("1.11.0-alpha.1");
  });

  it("proposes nothing when only an older release is there", async () => {
    world.reset("1.9.0");
    world.release("1.8.4");

    expect(await answerOf(check())).toEqual({
      component: "ody",
      channel: "stable",
      current_version: "1.9.0",
      state: "up-to-date",
    });
  });

  it("follows Hermes from a date tag to a semantic one, and never back", async () => {
    const dated = world.release(
      "0.19.0",
      { tag: "v2026.7.20" },
      { name: "Hermes Agent v0.19.0 (2026.7.20)" },
    );
    world.release("0.21.0", { tag: "v2026.8.31" }, { name: "Hermes Agent v0.21.0 (2026.8.31)" });
    world.release("0.23.3");
    world.source.releases.pop();
    world.stack = world.komodo.addStack("ody-stack", dated, { tip: world.stack.tip });

    expect(await update(stack, ody)).toMatchObject({ from: "0.19.0", to: "0.23.3", state: "succeeded" });
    expect((await answerOf(check())).state).toBe("up-to-date");
  });

  it("says why it cannot propose", async () => {
    world.release("1.5.0");
    world.registry.tags.delete("acme/ody:v1.5.0");
    expect((await check()).safe_message).toBe("The registry has no image tagged v1.5.0.");

    world.stack.config.auto_update = true;
    expect((await check()).safe_message).toContain("auto_update");

    world.komodo.behaviours.set("registry.example/acme/ody:latest", { version: "1.4.2" });
    world.stack = world.komodo.addStack("ody-stack", "registry.example/acme/ody:latest", {
      tip: world.stack.tip,
    });
    expect((await check()).safe_message).toContain("Set APP_IMAGE to a release's tag");
  });

  it("asks no other host for a registry token than the manifest allows", async () => {
    world.release("1.5.0");
    world.registry.realm = `${world.github.url}/token`;

    const { code, safe_message } = await check();
    world.registry.realm = undefined;

    expect([code, safe_message]).toEqual(["policy_denied", expect.stringContaining("token_url")]);
  });
});

describe("a pinned update", () => {
  it("deploys the approved digest once, over MCP, though the tag has moved, and keeps the rest of the environment", async () => {
    const pin = world.release("1.5.0");
    const client = await mcpClient(ody);
    const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;
    const proposal = await call("update_check", { component: "Ody" });
    const asked = await call("update_apply", { proposal_id: proposal.proposal_id });
    await call("update_apply", { proposal_id: proposal.proposal_id });
    world.registry.push("acme/ody", "v1.5.0", "tampered");

    const { approval } = await stack.api.get(`/api/approvals/${asked.approval.approval_id}`);
    for (const bound of ["1.4.2", "1.5.0", proposal.digest, proposal.recovery_point, proposal.health_suite])
      expect(approval.semantic_summary).toContain(bound);
    expect([approval.risk, world.executed]).toEqual(["high", []]);
    await stack.decide(asked, "approve_once");
    const done = await ending(ody, proposal);

    expect(done.state).toBe("succeeded");
    expect(done.health.map(({ name }) => name)).toEqual([
      "container",
      "image",
      "commit",
      "application",
      "hermes",
      "ody/self",
    ]);
    expect(world.executed).toEqual(["backup-ody", "DeployStack"]);
    expect(world.stack.config.environment).toBe(`# Ody\nAPI_KEY=${STACK_SECRET}\nAPP_IMAGE=${pin}\n`);
    expect((await ody.call("update.apply", { proposal_id: proposal.proposal_id })).code).toBe("conflict");
    await until(async () => (await notices()).includes("Update ody from 1.4.2 to 1.5.0: done, and healthy"));
    await client.close();
  });

  it.each([
    [
      "its pin",
      () =>
        Object.assign(
          world.stack,
          world.komodo.addStack("ody-stack", world.release("1.4.3"), { tip: world.stack.tip }),
        ),
    ],
    ["its container", () => Object.assign(world.stack.container, { image: world.release("1.4.3") })],
  ])("does not deploy if %s has drifted since the owner was asked", async (_, drift) => {
    world.release("1.5.0");
    const asked = await ody.call("update.apply", { proposal_id: (await answerOf(check())).proposal_id });
    drift();

    await stack.decide(asked, "approve_once");

    expect(await ody.outcome(asked)).toMatchObject({ state: "cancelled", code: "conflict" });
    expect(world.executed).toEqual([]);
  });

  it("does not deploy if it drifts during the backup, or if the backup fails", async () => {
    world.release("1.5.0");
    const other = world.release("1.4.3");
    const { environment } = world.stack.config;
    world.komodo.procedures.set("backup-ody", () => (world.stack.config.environment = `APP_IMAGE=${other}`));
    expect(await update(stack, ody)).toMatchObject({
      state: "failed",
      problem: expect.stringContaining("pinned to something else"),
    });

    world.stack.config.environment = environment;
    world.komodo.procedures.set("backup-ody", () => Promise.reject(new Error("disk full")));
    expect(await update(stack, ody)).toMatchObject({
      state: "failed",
      problem: expect.stringContaining("backup step failed"),
    });

    expect(world.executed).toEqual(["backup-ody", "backup-ody"]);
    expect(world.stack.config.environment).toBe(environment);
  });

  it("does not bring along a commit that was merged and never approved for deployment", async () => {
    const deployed = world.stack.deployed;
    world.homelab.push("main", { "config/app.yaml": "retries: 9\n" });
    world.release("1.5.0");

    expect((await update(stack, ody)).state).toBe("succeeded");
    expect(deployed.startsWith(world.stack.deployed)).toBe(true);
  });

  it("reports the new pin for as long as the stack has it", async () => {
    const pin = world.release("1.5.0");
    await update(stack, ody);
    expect(await stack.api.get("/api/updates/pins")).toEqual({ hermes: `1.5.0@${pin.split("@")[1]}` });

    world.reset("1.6.0");

    expect(await stack.api.get("/api/updates/pins")).toEqual({});
  });

  it("runs under one lock", async () => {
    world.release("1.5.0");
    const backup = Promise.withResolvers();
    world.komodo.procedures.set("backup-ody", () => backup.promise);
    const started = await startUpdate(stack, ody);

    const refused = await ody.call("update.recover", { component: "ody", action: "restart" });
    backup.resolve();

    expect([refused.code, refused.safe_message]).toEqual([
      "connector_unavailable",
      expect.stringContaining("Another deployment"),
    ]);
    expect((await ending(ody, started)).state).toBe("succeeded");
  });

  it("waits out a slow start", async () => {
    world.release("1.5.0", { health: "starting" });
    let looks = 0;
    world.komodo.around = (name, carryOut) => {
      const { behaviour } = world.stack.container;
      if (name === "InspectStackContainer" && behaviour.health && looks++ > 0) behaviour.health = "healthy";
      return carryOut();
    };

    expect((await update(stack, ody)).state).toBe("succeeded");
    expect(looks).toBeGreaterThan(1);
  });
});

describe("rollback", () => {
  it.each([
    [
      "answers 200 but reports the old version",
      { version: "1.4.2" },
      "application: reports 1.4.2, not 1.5.0",
    ],
    ["answers 503", { status: 503 }, "application: The health probe answered 503"],
    ["is unhealthy to Docker", { health: "unhealthy" }, "container: running, unhealthy"],
    ["crashes over and over", { crashes: true }, "keeps restarting"],
    [
      "fails the probe of a capability that depends on it",
      { mcpVersion: "9.9.9" },
      "ody/self: reports 9.9.9",
    ],
  ])("restores version and data when the new release %s", async (_, behaviour, problem) => {
    world.release("1.5.0", { ...behaviour, onStart: migrates });

    const done = await update(stack, ody);

    expect(done).toMatchObject({ state: "rolled-back", problem: expect.stringContaining(problem) });
    expect(done.rollback_health.filter(({ passed }) => passed)).toHaveLength(6);
    expect(world.executed).toEqual(ROLLED_BACK);
    expect([world.stack.container.image, world.stack.data]).toEqual([oldPin, "old"]);
  });

  it("rolls back a release that is healthy by its own account, but that Pantheon cannot talk to", async () => {
    world.release("1.5.0", { onStart: () => hermes.stop() });
    world.komodo.procedures.set("restore-ody", () => hermes.start());

    const { state, problem } = await update(stack, ody);

    expect([state, problem]).toEqual([
      "rolled-back",
      "The health step failed: hermes: Hermes' API server does not answer.",
    ]);
  });

  it("keeps newer data when the new image never started", async () => {
    world.release("1.5.0", { unpullable: true });

    expect((await update(stack, ody)).state).toBe("rolled-back");
    expect(world.executed).toEqual(["backup-ody", "DeployStack", "DeployStack"]);
    expect(world.stack.config.environment).toContain(oldPin);
  });

  it("goes back to a digest, though the stack was pinned by a tag", async () => {
    const [byTag] = oldPin.split("@");
    world.komodo.behaviours.set(byTag, { version: "1.4.2" });
    world.stack = world.komodo.addStack("ody-stack", byTag, { tip: world.stack.tip });
    world.release("1.5.0", { status: 500 });

    expect((await update(stack, ody)).state).toBe("rolled-back");
    expect(world.stack.container.image).toBe(oldPin);
  });

  it.each([
    [
      "the old version is unhealthy too",
      () => (world.komodo.behaviours.get(oldPin.split("@")[1]).status = 500),
      ROLLED_BACK,
    ],
    [
      "the data cannot be restored",
      () => world.komodo.procedures.delete("restore-ody"),
      ROLLED_BACK.slice(0, -1),
    ],
  ])("stops and calls the owner when %s", async (_, spoil, executed) => {
    world.release("1.5.0", { status: 500, onStart: spoil });

    const stopped = await update(stack, ody);

    expect([stopped.state, world.executed]).toEqual(["needs-owner", executed]);
    await until(async () =>
      (await notices()).includes(`pantheon updates acknowledge ${stopped.proposal_id}`),
    );
    world.reset();
    const recovery = { component: "ody", action: "redeploy" };
    expect((await ody.call("update.recover", recovery)).safe_message).toContain("waits for the owner");
    await acknowledge(stopped);
    world.release("1.5.0");
    expect((await update(stack, ody)).state).toBe("succeeded");
  });

  it("neither deploys twice nor forgets to roll back, with a restart before and after every write", async () => {
    world.release("1.5.0", { status: 500, onStart: migrates });
    let writes = 0;
    let restarts = Promise.resolve();
    let hasLostThisOne = false;
    const crash = () => {
      restarts = restarts.then(() => stack.start());
      return NEVER;
    };
    const { proposal_id } = await answerOf(check());
    const asked = await ody.call("update.apply", { proposal_id });
    const hasCrashedAfter = new Set();
    world.komodo.around = (name, carryOut, body) => {
      const write = `${name} ${JSON.stringify(body)} ${name === "DeployStack" ? world.stack.config.environment : ""}`;
      if (/^(Get|List|Inspect)/.test(name) || hasCrashedAfter.has(write)) return carryOut();
      hasLostThisOne = !hasLostThisOne;
      if (hasLostThisOne) return crash();
      writes++;
      // Writing a pin twice is harmless. Any execution that came again would show in Komodo's history.
      hasCrashedAfter.add(write);
      carryOut();
      return crash();
    };

    await stack.decide(asked, "approve_once").catch(() => {});
    const done = await ending(ody, { proposal_id });
    await restarts;

    expect([done.state, writes, world.executed]).toEqual(["rolled-back", 7, ROLLED_BACK]);
    expect([world.stack.container.image, world.stack.data]).toEqual([oldPin, "old"]);
    expect((await ody.outcome(asked)).state).toBe("succeeded");
  });

  it("rolls back when a deployment never ends, and stops when Komodo stays away", async () => {
    const { broker } = manifest;
    await stack.start({
      manifest: {
        ...manifest,
        broker: { ...broker, komodo: { ...broker.komodo, step_timeout: "1s" } },
      },
    });
    world.release("1.5.0");
    world.komodo.around = (name, carryOut) => {
      if (world.executed.includes("DeployStack")) throw new Error(`${name} is down`);
      return carryOut();
    };

    const stopped = await update(stack, ody);

    expect(stopped).toMatchObject({
      state: "needs-owner",
      problem: expect.stringMatching(/deploy step failed.*unpin step failed: Komodo answered 500/),
    });
    await acknowledge(stopped);
    await stack.start({ manifest });
  });
});

describe("a component that another one needs", () => {
  it("gets a rollback if that one stops answering, whatever version that one reports", async () => {
    const { broker } = world.manifest();
    broker.components.ody.health.dependents = ["hermes"];
    await stack.start({ manifest: { ...manifest, broker } });
    world.release("1.5.0", { mcpVersion: "9.9.9", onStart: () => hermes.stop() });
    world.komodo.procedures.set("restore-ody", () => hermes.start());

    const { state, health } = await update(stack, ody);

    expect(state).toBe("rolled-back");
    expect(health.slice(-2)).toMatchObject([
      { name: "hermes", passed: false },
      { name: "ody/self", passed: true },
    ]);
    await stack.start({ manifest });
  });
});

describe("recovery mode", () => {
  it("restarts or redeploys the same pin, until the retry budget is spent", async () => {
    const recover = async (action) =>
      (
        await ending(
          ody,
          await answerOf(approvedCall(stack, ody, "update.recover", { component: "ody", action })),
        )
      ).state;
    world.stack.container.status = "exited";
    expect(await recover("restart")).toBe("succeeded");
    world.stack.container.behaviour.status = 500;
    expect(await recover("restart")).toBe("failed");
    world.stack.container = undefined;
    expect(await recover("redeploy")).toBe("succeeded");

    expect((await ody.call("update.recover", { component: "ody", action: "restart" })).code).toBe(
      "rate_limited",
    );
    expect([world.stack.container.image, world.executed]).toEqual([
      oldPin,
      ["RestartStack", "RestartStack", "DeployStack"],
    ]);
  });
});

describe("what updates leave behind", () => {
  it("resumes no job and no maintenance session from a backup", async ({ onTestFinished }) => {
    world.release("1.5.0");
    const session = await startMaintenance(stack, ody);
    const procedure = Promise.withResolvers();
    world.komodo.procedures.set("backup-ody", () => procedure.promise);
    const started = await startUpdate(stack, ody);
    const file = join(stack.dir, "backup");
    await backUp(loadDeployment(stack.dir, "local"), stack.api, file);
    procedure.resolve();
    await ending(ody, started);
    const target = new Throwaway();
    onTestFinished(() => target.dispose());
    copyFileSync(join(stack.dir, "keys.local.env"), join(target.dir, "keys.local.env"));
    await target.start({ manifest, secrets });

    await restore(loadDeployment(target.dir, "local"), async () => target.api, file);

    const home = await fetch(target.api.url, { headers: { cookie: await ownerCookie(target) } });
    expect(await home.text()).toContain("restored from a backup that");
    expect((await target.api.get("/api/updates")).proposals[0]).toMatchObject({
      proposal_id: started.proposal_id,
      state: "needs-owner",
      remaining_steps: [],
    });
    expect((await target.api.get("/api/maintenance")).sessions).toMatchObject([
      { session_id: session.id, state: "revoked", ended_by: "restore" },
    ]);
    expect(world.executed).toEqual(["backup-ody", "DeployStack"]);
  });

  it("shows progress and evidence in the console, traces each step, and holds no secret", async () => {
    world.release("1.5.0", { version: "<b>1.4.2" }, { body: "<script>alert(1)</script>" });
    const done = await update(stack, ody);
    const headers = { cookie: await ownerCookie(stack) };
    const read = async (path) => (await fetch(stack.api.url + path, { headers })).text();

    const [list, detail, records] = await Promise.all([
      read("/updates"),
      read(done.change_summary_reference),
      auditRecords(stack),
    ]);

    expect(list).toContain("Update ody from 1.4.2 to 1.5.0");
    for (const text of ["Rolled back, and healthy", "Health after the rollback", "&lt;script&gt;alert(1)"])
      expect(detail).toContain(text);
    const trace = records.filter(({ subject_id }) => subject_id === done.proposal_id);
    expect(
      trace.map(({ event_type, reason }) => (event_type === "update.step" ? reason : event_type)).join(" "),
    ).toBe(
      "update.awaiting-approval update.deploying confirm backup pin deploy health update.rolling-back unpin stop restore redeploy recheck update.rolled-back",
    );
    const everything = JSON.stringify([
      list,
      detail,
      records,
      done,
      stack.logs,
      await notices(),
      await stack.api.get("/api/updates"),
    ]);
    for (const secret of [STACK_SECRET, ...Object.values(world.secrets)])
      expect(everything).not.toContain(secret);
  });

  it("gives the credentials to the broker alone, and binds a Heimdall's probes only once updates are on", async () => {
    const { workers } = stack.stack.plan;
    const probed = () => stack.stack.plan.worker("broker").settings.probed;
    for (const secret of Object.keys(world.secrets))
      expect(workers.filter(({ secrets }) => secrets.has(secret)).map(({ name }) => name)).toEqual([
        "broker",
      ]);
    expect(probed()).toEqual(["core", "heimdall-ody"]);

    await stack.start({ capabilities: ["workloads", "browser-approval", "writes"] });

    expect(probed()).toEqual(["core"]);
    expect(await ody.toolNames()).toEqual(["approval.status"]);
    expect((await check()).code).toBe("policy_denied");
  });
});
