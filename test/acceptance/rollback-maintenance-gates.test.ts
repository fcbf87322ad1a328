import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { BROKER_TOOLS, BrokerWorld, startMaintenance, update } from "../support/broker.ts";
import { answerOf } from "../support/calls.ts";
import { runChecks } from "../support/checks.ts";
import { deploymentFolder, pantheon, startDev } from "../support/cli.ts";

let world, dir, dev, verified;

beforeAll(async () => {
  world = await new BrokerWorld().start();
  const workloads = { ody: { classifications: ["private"], rate_limit: "100000/m", tools: BROKER_TOOLS } };
  dir = deploymentFolder({ ...world.manifest(), components: { ody: "1.4.2" }, workloads }, world.secrets);
  verified = await pantheon(dir, "verify", "--enable", "--json");
}, 240_000);

afterAll(() => Promise.all([dev?.stop(), world.stop()]));

it("has doctor tell a forge's refused token from an outage", async () => {
  const folder = deploymentFolder(world.manifest(), { ...world.secrets, GITHUB_TOKEN: "a-revoked-token" });

  const { code, stdout } = await pantheon(folder, "doctor");

  expect(code).toBe(1);
  expect(stdout).toMatch(/broker\/homelab +wrong credential/);
});

describe("pantheon verify", () => {
  it("forces a health failure and a rollback on the canary, and tries maintenance on the spare repository", () => {
    const evidence = verified.json.evidence.filter(({ capability }) =>
      ["updates", "maintenance"].includes(capability),
    );

    expect(evidence.flatMap(({ checks }) => checks.filter(({ passed }) => !passed))).toEqual([]);
    expect(verified.json.enabled).toEqual(expect.arrayContaining(["updates", "maintenance"]));
    for (const { checks } of evidence)
      expect(checks.map(({ kind }) => kind)).toEqual(
        expect.arrayContaining(["positive", "negative", "restart", "retry"]),
      );
    expect(world.komodo.executed("canary-stack").length).toBeGreaterThan(3);
    expect([world.executed, world.homelab.branches.size, world.sandbox.branches.size]).toEqual([[], 1, 1]);
  });

  it("fails for want of a canary, and does not try the rollback on a real stack under another name", async () => {
    const { broker } = world.manifest();
    const { canary, ...without } = broker;
    const alias = {
      ...canary,
      stack: world.stack.id,
      image: broker.components.ody.image,
      tags: ["v1.4.2", "v1.5.0"],
    };

    for (const entry of [without, { ...broker, canary: alias }]) {
      const { evidence } = await runChecks(deploymentFolder({ broker: entry }, world.secrets), ["updates"]);
      expect(evidence[0].verdict).toBe("failed");
    }
    expect(world.executed).toEqual([]);
  });
});

describe("after an update without a rollback", () => {
  it("keeps everything on, shows the new pin, and verify writes it with its evidence", {
    timeout: 240_000,
  }, async () => {
    dev = await startDev(dir);
    const ody = dev.agent("ody");
    const owner = {
      api: dev.api,
      decide: ({ approval }, decision) =>
        dev.api.post(`/api/approvals/${approval.approval_id}/decision`, { decision }),
    };
    const pin = `1.5.0@${world.release("1.5.0").split("@")[1]}`;
    const updatesIn = ({ json }) => json.capabilities.find(({ contract }) => contract === "updates");
    const { proposal_id } = await update(owner, ody);
    const session = await startMaintenance(owner, ody);

    const [status, shown, revoked] = await Promise.all([
      pantheon(dir, "status", "--json"),
      pantheon(dir, "updates", "show", proposal_id),
      pantheon(dir, "maintenance", "revoke", session.id),
    ]);
    expect(updatesIn(status)).toMatchObject({
      enabled: true,
      pins: { ody: pin },
      next_command: "pantheon verify",
    });
    expect((await answerOf(ody.call("update.check", { component: "ody" }))).state).toBe("up-to-date");
    expect(shown.stdout).toMatch(/1.4.2 to 1.5.0: succeeded.*application +ok reports 1.5.0/s);
    expect(revoked.stdout).toContain("is revoked");

    expect((await pantheon(dir, "verify", "updates")).code).toBe(0);

    expect(parse(readFileSync(join(dir, "pantheon.yaml"), "utf8")).components).toEqual({ ody: pin });
    const after = await pantheon(dir, "status", "--json");
    expect([after.json.moved_pins, updatesIn(after).enabled]).toEqual([{}, true]);
    expect(
      readFileSync(join(dir, "readiness/local", updatesIn(after).acceptance_evidence[0]), "utf8"),
    ).toContain(pin);
  });
});
