import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { parse } from "smol-toml";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { writeRelease } from "../../cli/deploy/release.ts";
import { rollOut } from "../../cli/deploy/roll-out.ts";
import { loadDeployment } from "../../cli/deployment/deployment.ts";
import { Canary } from "../../cli/gates/canary.ts";
import { Gatebook } from "../../cli/gates/gatebook.ts";
import { enableEach, verify } from "../../cli/gates/verify.ts";
import { Agent } from "../../cli/operator/agent.ts";
import { deployedConsole } from "../../cli/operator/deployed.ts";
import { PACKAGE_ROOT } from "../../cli/package.ts";
import { signRequest } from "../../shared/identity/signed-request.ts";
import { Cloudflare } from "../stand-ins/cloudflare.ts";
import { deploymentFolder, pantheon, tempFolder, writeManifest } from "../support/cli.ts";

const ACCESS = { team: "ada", aud: "console-aud" };
const SECRETS = {
  HOME_TOKEN: "home-token-of-ody",
  ACCESS_CLIENT_ID: "operator.access",
  ACCESS_CLIENT_SECRET: "service-token-secret",
};
const CONSOLE = "https://console.example.com";
const FINGERPRINT = "ab".repeat(32);

let cloudflare, home, dir, manifest;

const deployment = () => loadDeployment(dir, "production");
const api = () => deployedConsole(deployment());
const deploy = async () =>
  rollOut(await writeRelease(deployment()), { wrangler: cloudflare.wrangler, api: api() });
const agent = async (workload, request) =>
  new Agent({
    ...(await api().post("/api/keys", { workload, kind: "signing", ...request })),
    url: `https://heimdall-${workload}.example.com`,
  });
const secretsOf = (worker) => Object.keys(cloudflare.workers.get(`pantheon-${worker}-production`).secrets);

beforeAll(async () => {
  home = await new Canary({ [SECRETS.HOME_TOKEN]: "ody" }).start();
  const ody = {
    connectors: {
      home: {
        type: "mcp",
        url: home.url,
        secret: "HOME_TOKEN",
        tunnel: "11111111-1111-4111-8111-111111111111",
      },
    },
    tools: {
      "home.echo": { connector: "home", name: "echo", risk: "read" },
      "mail.send": { connector: "home", name: "write" },
    },
  };
  manifest = {
    components: { home: "1.0.0" },
    owner: { id: "ada", email: "Ada@example.com" },
    environments: {
      production: { account: "0123456789abcdef", domain: "example.com", access: ACCESS },
      staging: {},
    },
    workloads: { ody, muninn: {}, huginn: {}, thor: {} },
  };
  dir = deploymentFolder(manifest, SECRETS, "production");
  cloudflare = await new Cloudflare(tempFolder(), ACCESS, {
    [ody.connectors.home.tunnel]: new URL(home.url).host,
  }).start();
  const loopbackFetch = globalThis.fetch;
  vi.stubGlobal("fetch", (url, init) =>
    new URL(url).hostname.endsWith(".example.com") ? cloudflare.fetch(url, init) : loopbackFetch(url, init),
  );
});

afterAll(() => Promise.all([cloudflare.stop(), home.stop()]));

describe("deploy --dry-run", () => {
  it("prints the plan with secrets by name only, and a fourth workload from the manifest alone", async () => {
    const { code, json, stdout } = await pantheon(
      dir,
      "deploy",
      "--env",
      "production",
      "--dry-run",
      "--json",
    );

    expect([code, json.blockers]).toEqual([0, []]);
    expect(json.workers.find(({ name }) => name === "pantheon-heimdall-thor-production").routes).toEqual([
      "heimdall-thor.example.com",
    ]);
    expect(json.workers.find(({ name }) => name === "pantheon-core-production").routes).toEqual([]);
    expect(
      json.workers.filter(({ secrets }) => secrets.includes("HOME_TOKEN")).map(({ name }) => name),
    ).toEqual(["pantheon-heimdall-ody-production"]);
    expect(stdout).not.toContain(SECRETS.HOME_TOKEN);
  });

  it("renders files that Wrangler's own schema accepts, with no secret in them", () => {
    const schema = JSON.parse(
      readFileSync(join(PACKAGE_ROOT, "node_modules/wrangler/config-schema.json"), "utf8"),
    );
    const validator = new Validator(schema, "7");
    const folder = join(dir, ".pantheon/deploy/production");
    const secrets = [...Object.values(SECRETS), ...Object.values(deployment().keys.all())];

    for (const worker of readdirSync(folder)) {
      const config = JSON.parse(
        JSON.stringify(parse(readFileSync(join(folder, worker, "wrangler.toml"), "utf8"))),
      );
      expect(validator.validate(config).errors).toEqual([]);
      expect(validator.validate({ ...config, not_a_key: 1 }).valid).toBe(false);
      expect(config).toMatchObject({ workers_dev: false, preview_urls: false });
      const files = readdirSync(join(folder, worker)).map((file) =>
        readFileSync(join(folder, worker, file), "utf8"),
      );
      expect(secrets.filter((secret) => files.join().includes(secret))).toEqual([]);
    }
  });

  it("lists what blocks a real deploy and exits 0, where the real one refuses", async () => {
    const planned = await pantheon(dir, "deploy", "--env", "staging", "--dry-run", "--json");
    expect(planned.code).toBe(0);
    expect(planned.json.blockers.join("\n")).toMatch(/staging\.account.*HOME_TOKEN/s);
    expect(await pantheon(dir, "deploy", "--env", "staging")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Nothing was deployed"),
    });
  });
});

describe("the rendered production configuration", () => {
  it("deploys bottom up, and finishes when run again after a failure half-way", async () => {
    cloudflare.failsOn = "heimdall-ody";
    await expect(deploy()).rejects.toThrow("safe to run this again");
    cloudflare.failsOn = undefined;
    await deploy();

    expect(cloudflare.commands.filter((args) => args[2] === "create")).toHaveLength(cloudflare.buckets.size);
    expect(secretsOf("heimdall-ody").toSorted()).toEqual(["HOME_TOKEN", "PANTHEON_WORKLOAD_KEY"]);
    expect(secretsOf("heimdall-thor")).toEqual(["PANTHEON_WORKLOAD_KEY"]);
    expect(JSON.stringify(cloudflare.commands)).not.toContain(SECRETS.HOME_TOKEN);
    expect(existsSync(join(dir, ".pantheon/deploy/secrets.json"))).toBe(false);
  });

  it("stays off until it is verified through its own bindings, reviewed, enabled and deployed again", async () => {
    expect((await (await agent("ody")).call("home.echo", { text: "early" })).status).toBe(403);

    const gates = await Gatebook.open(deployment());
    const evidence = await verify(gates, gates.configured(), { deployed: api });
    expect(evidence.flatMap(({ checks }) => checks).filter(({ passed }) => !passed)).toEqual([]);
    expect(evidence[0].checks.map(({ name }) => name)).toContain(
      "home answers through its deployed binding and matches its pin",
    );
    expect(enableEach(gates, ["workloads"])[0]).toContain("--authority-reviewed");
    expect(enableEach(gates, gates.configured(), true)).toEqual([]);
    await deploy();

    expect((await (await agent("ody")).call("home.echo", { text: "on" })).status).toBe(200);
    expect(home.received).toHaveLength(1);
  });

  it("lets only the owner's Access identity decide", async () => {
    const ody = await agent("ody");
    const asked = await ody.call("mail.send", { text: "deployed" });
    const decide = async (jwt, headers = { origin: CONSOLE }) => {
      const init = {
        method: "POST",
        headers: { ...headers, ...(jwt && { "cf-access-jwt-assertion": await jwt }) },
        body: '{"decision":"approve_once"}',
      };
      return (await fetch(`${CONSOLE}/api/approvals/${asked.approval.approval_id}/decision`, init)).status;
    };
    const owner = { sub: "1", email: "ada@example.com" };
    const forger = await new Cloudflare("", ACCESS).start();

    expect({
      nobody: await decide(undefined),
      tokenWithoutAccess: await decide(undefined, {
        authorization: `Bearer ${deployment().keys.get("PANTHEON_CONSOLE_TOKEN")}`,
      }),
      forged: await decide(forger.jwt(owner)),
      stranger: await decide(cloudflare.jwt({ sub: "2", email: "eve@example.com" })),
      serviceToken: await decide(cloudflare.jwt({ ...owner, sub: "", common_name: "operator.access" })),
      otherApplication: await decide(cloudflare.jwt({ ...owner, aud: "other" })),
      otherTeam: await decide(cloudflare.jwt({ ...owner, iss: "https://eve.cloudflareaccess.com" })),
      expired: await decide(cloudflare.jwt({ ...owner, exp: 1 })),
    }).toSatisfy((statuses) => Object.values(statuses).every((status) => status === 401));
    await forger.stop();
    expect(await decide(cloudflare.jwt(owner), { origin: "https://eve.example.com" })).toBe(403);
    expect(home.callsWith("deployed")).toEqual([]);

    expect(await decide(cloudflare.jwt(owner))).toBe(200);
    expect((await ody.outcome(asked)).state).toBe("succeeded");
    expect(home.callsWith("deployed")).toHaveLength(1);
  });

  it("refuses signed requests that are replayed, expired, altered or meant for another workload", async () => {
    const { credential } = await agent("ody");
    const bodyOf = (text) =>
      JSON.stringify({
        schema: "pantheon.tool-request.v1",
        request_id: text,
        task_id: "t",
        purpose: "p",
        tool: "home.echo",
        arguments: { text },
      });
    const sign = (nowMs) =>
      signRequest(credential, { method: "POST", path: "/v1/calls", body: bodyOf("signed") }, nowMs);
    const send = async (token, text = "signed", workload = "ody") =>
      (
        await fetch(`https://heimdall-${workload}.example.com/v1/calls`, {
          method: "POST",
          headers: { authorization: `Bearer ${token}` },
          body: bodyOf(text),
        })
      ).status;
    const token = await sign();

    expect([
      await send(token, "altered"),
      await send(token, "signed", "thor"),
      await send(await sign(Date.now() - 120_000)),
    ]).toEqual([401, 401, 401]);
    expect([await send(token), await send(token)]).toEqual([200, 401]);
    expect([home.callsWith("signed").length, home.callsWith("altered").length]).toEqual([1, 0]);
  });

  it("takes a token only together with its pinned client certificate", async () => {
    const list = async ({ credential }, certFingerprintSHA256) => {
      const cf = {
        tlsClientAuth: certFingerprintSHA256
          ? { certPresented: "1", certFingerprintSHA256 }
          : { certPresented: "0" },
      };
      return (
        await fetch(`${credential.url}/v1/tools`, {
          headers: { authorization: `Bearer ${credential.key}` },
          cf,
        })
      ).status;
    };
    const [pinned, bare] = [
      await agent("ody", { kind: "token", certificate: FINGERPRINT }),
      await agent("ody", { kind: "token" }),
    ];

    expect([
      await list(pinned),
      await list(pinned, "cd".repeat(32)),
      await list(bare),
      await list(bare, FINGERPRINT),
    ]).toEqual([401, 401, 401, 401]);
    expect(await list(pinned, FINGERPRINT)).toBe(200);
  });

  it("makes a Worker that left the manifest inert, keeps its data, and keeps the owner's pause", async () => {
    const thor = await agent("thor");
    await api().post("/api/pause");
    const { thor: _, ...others } = manifest.workloads;
    writeManifest(dir, { ...manifest, workloads: others });
    await deploy();
    expect(secretsOf("heimdall-thor")).toEqual([]);
    await expect(thor.toolNames()).rejects.toThrow("No Worker has the route");
    expect((await api().health()).ledgers.map(({ paused, held }) => [paused, held])).toEqual(
      Array(3).fill([true, false]),
    );

    writeManifest(dir, manifest);
    await deploy();
    expect(await thor.toolNames()).toEqual(["approval.status"]);
  });
});
