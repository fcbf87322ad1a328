import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { loadDeployment } from "../../cli/deployment/deployment.ts";
import { Canary } from "../../cli/gates/canary.ts";
import { Gatebook } from "../../cli/gates/gatebook.ts";
import { Readiness } from "../../shared/gates/readiness.ts";
import { deploymentFolder, pantheon, writeManifest } from "../support/cli.ts";

const TOKEN = "the-users-own-connector-token";

let home, dir, manifest;

beforeAll(async () => {
  home = await new Canary({ [TOKEN]: "ody" }).start();
  const connectors = { home: { type: "mcp", url: home.url, secret: "HOME_TOKEN" } };
  manifest = {
    components: { home: "1.0.0" },
    workloads: { ody: { connectors, tools: { "mail.send": { connector: "home", name: "write" } } } },
  };
  dir = deploymentFolder(manifest, { HOME_TOKEN: TOKEN });
});

afterAll(() => home.stop());

const gates = () => Gatebook.open(loadDeployment(dir, "local"));
const verified = async () =>
  (await gates()).statuses().flatMap(({ contract, maturity }) => (maturity === "Verified" ? [contract] : []));

async function withEdited(path, edit, observe) {
  const text = readFileSync(path, "utf8");
  writeFileSync(path, edit(text));
  const observed = await observe();
  writeFileSync(path, text);
  return observed;
}

describe("off until proven", () => {
  it("starts with nothing on, says what to run next, and lists the optional capabilities as designs", async () => {
    const { capabilities } = (await pantheon(dir, "status", "--json")).json;

    expect(capabilities.filter((record) => Readiness.parse(record).enabled)).toEqual([]);
    expect(capabilities[0]).toMatchObject({
      contract: "workloads",
      maturity: "Implemented",
      acceptance_evidence: [],
      pins: { home: "1.0.0" },
      next_command: "pantheon verify workloads",
    });
    expect(capabilities.filter(({ maturity, gate }) => maturity === "Reference design" && gate)).toHaveLength(
      6,
    );
    expect(await pantheon(dir, "enable", "workloads")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no current evidence"),
    });
  });

  it("passes the identity, approval and write checks without calling a tool of the user's, and writes no secret", async () => {
    const { code, json } = await pantheon(dir, "verify", "--json");

    expect(json.evidence.flatMap(({ checks }) => checks).filter(({ passed }) => !passed)).toEqual([]);
    expect([code, json.enabled, home.received]).toEqual([0, [], []]);
    expect(json.evidence[0].versions.components).toEqual([
      { component: "home", pin: "1.0.0", basis: "reported" },
    ]);
    const written = globSync(join(dir, "readiness/**/*.json")).map((path) => readFileSync(path, "utf8"));
    expect(written).toHaveLength(2 * json.evidence.length);
    expect(written.join()).not.toContain(TOKEN);
  });

  it("enables nothing that is switched on by hand, or whose dependency is off", async () => {
    const switchOn = (text) => text.replace('"enabled": false', '"enabled": true, "seal": "mine"');
    expect(
      await withEdited(join(dir, "readiness/local/workloads.json"), switchOn, async () =>
        (await gates()).enabled(),
      ),
    ).toEqual([]);
    expect(await pantheon(dir, "enable", "writes")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("needs browser-approval"),
    });

    await pantheon(dir, "enable", "writes", "workloads", "browser-approval");
    expect((await gates()).enabled()).toEqual(["workloads", "browser-approval", "writes"]);
  });

  it("does not count evidence that was edited", async () => {
    const [path] = globSync(join(dir, "readiness/local/evidence/writes-*"));
    expect(
      await withEdited(path, (text) => text.replace('"recorded_at": "2', '"recorded_at": "3'), verified),
    ).toEqual(["workloads", "browser-approval"]);
  });

  it("voids only what depends on a change, and nothing for a new tool", async () => {
    const changed = structuredClone(manifest);
    changed.workloads.ody.tools["home.echo"] = { connector: "home", name: "echo", risk: "read" };
    writeManifest(dir, changed);
    expect((await gates()).enabled()).toEqual(["workloads", "browser-approval", "writes"]);

    writeManifest(dir, { ...changed, owner: { id: "someone-else" } });
    expect([await verified(), (await gates()).enabled()]).toEqual([["workloads", "writes"], ["workloads"]]);
    writeManifest(dir, { ...changed, components: { home: "1.1.0" } });
    expect([await verified(), (await gates()).enabled()]).toEqual([["browser-approval", "writes"], []]);
    writeManifest(dir, manifest);
  });
});

describe("pins", () => {
  it("fails a trial of a version that the canary does not report, and leaves what is on alone", async () => {
    const { code, stderr } = await pantheon(dir, "verify", "--pin", "canary=2.0.0");
    expect([code, stderr]).toEqual([1, expect.stringContaining("upstream_version_unsupported")]);
    expect((await gates()).enabled()).toContain("workloads");
  });

  it("keeps a passed trial's evidence for when the manifest follows, and calls a digest attested", async () => {
    const pin = `sha256:${"a".repeat(64)}`;
    const { json } = await pantheon(dir, "verify", "--pin", `home=${pin}`, "--json");
    expect(json.evidence).toMatchObject([
      { verdict: "passed", versions: { components: [{ pin, basis: "attested" }] } },
    ]);

    writeManifest(dir, { ...manifest, components: { home: pin } });
    expect(await verified()).toContain("workloads");
  });

  it("lets doctor tell unreachable from wrong credential from wrong version", async () => {
    const gone = await new Canary({}).start();
    await gone.stop();
    const at = (url, secret) => ({ type: "mcp", url, secret });
    const connectors = {
      fine: at(home.url, "GOOD"),
      old: at(home.url, "GOOD"),
      locked: at(home.url, "BAD"),
      down: at(gone.url, "GOOD"),
    };
    const folder = deploymentFolder(
      { components: { fine: "v1.0.0", old: "0.9.0" }, workloads: { ody: { connectors } } },
      { GOOD: TOKEN, BAD: "wrong-token" },
    );

    const { code, json } = await pantheon(folder, "doctor", "--json");
    expect([code, Object.fromEntries(json.findings.map(({ name, status }) => [name, status]))]).toEqual([
      1,
      {
        "ody/fine": "ok",
        "ody/old": "wrong version",
        "ody/locked": "wrong credential",
        "ody/down": "unreachable",
      },
    ]);
  });
});
