import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Agent } from "../../cli/operator/agent.ts";
import { LAUNCHER, pantheon, startDev, tempFolder } from "../support/cli.ts";
import { mcpClient, until } from "../support/deployment.ts";

const DRAFT = {
  title: "Bleed the radiators",
  markdown: "Each October.",
  type: "Procedure",
  provenance: { source_type: "conversation", source_id: "1" },
};

let dir, dev;

beforeAll(async () => {
  dir = tempFolder();
  await pantheon(dir, "init");
  dev = await startDev(dir);
});

afterAll(() => dev.stop());

describe("the starter deployment", () => {
  it("does the main job: search, read, ask, approve, collect, trace and verify", async () => {
    const ody = await mcpClient(dev.agent("ody"));
    const call = async (name, args) => (await ody.callTool({ name, arguments: args })).structuredContent;

    const [hit] = (await call("mimir_search", { query: "When is the boiler serviced?" })).results;
    expect(await call("mimir_read", { page_id: hit.affine_page_id })).toMatchObject({
      title: "Boiler service and reset",
      revision: hit.affine_revision,
    });
    const { code, approval } = await call("mimir_draft", DRAFT);
    expect(code).toBe("approval_required");

    const [{ short_id }] = (await pantheon(dir, "approvals", "--json")).json.approvals;
    expect((await pantheon(dir, "approve", short_id.toLowerCase())).code).toBe(0);
    const status = await call("approval_status", { approval_id: approval.approval_id, wait_seconds: 20 });
    expect(status).toMatchObject({
      state: "succeeded",
      result: { structuredContent: { page_id: expect.any(String) } },
    });

    const { records } = (await pantheon(dir, "audit", "trace", approval.approval_id, "--json")).json;
    expect(
      records.filter(({ stream }) => stream.includes("ody")).map(({ event_type }) => event_type),
    ).toEqual(["approval.requested", "approval.approved", "tool.dispatched", "tool.completed"]);
    expect((await pantheon(dir, "audit", "verify")).code).toBe(0);
  });

  it("prints a one-time link and lines to paste, and keeps its state private", () => {
    expect(dev.output()).toMatch(/\/login\?code=\w+.*claude mcp add .*\/mcp --header/s);
    expect([
      statSync(join(dir, ".pantheon")).mode & 0o777,
      statSync(join(dir, ".pantheon/local.json")).mode & 0o777,
    ]).toEqual([0o700, 0o600]);
  });

  it("opens no storage explorer, and reaches no private Worker, on the runtime's own port", async () => {
    const url = `http://127.0.0.1:${Number(new URL(dev.local.console.url).port) + 31}`;
    for (const path of [
      "/",
      "/cdn-cgi/local/explorer/api/workers/durable_objects/namespaces",
      "/cdn-cgi/explorer/api",
    ]) {
      expect((await fetch(url + path, { headers: { "MF-Route-Override": "pantheon-core-local" } })).ok).toBe(
        false,
      );
    }
  });

  it("refuses a second dev on the same state", async () => {
    expect(await pantheon(dir, "dev", "--port", "9")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already running"),
    });
  });

  it("makes a call from the command line, and fails when it is refused", async () => {
    expect(
      (await pantheon(dir, "call", "ody", "mimir.search", '{"query":"sourdough"}', "--json")).json.result
        .structuredContent.results,
    ).not.toEqual([]);
    expect(await pantheon(dir, "call", "huginn", "mimir.read", "--json")).toMatchObject({
      code: 1,
      json: { code: "policy_denied" },
    });
  });
});

describe("keys", () => {
  const issue = async (...args) => (await pantheon(dir, "keys", ...args, "--json")).json;
  const statusWith = async (credential) => (await new Agent(credential).fetch("/v1/tools")).status;

  it.each([{}, { versionNegotiation: { mode: "auto" } }])(
    "let an unmodified stdio client sign through connect (%#)",
    async (options) => {
      const file = join(tempFolder(), "ody.json");
      const credential = await issue("issue", "ody");
      writeFileSync(file, `\ufeff${JSON.stringify(credential)}\r\n`);
      const client = new Client({ name: "test", version: "1" }, options);
      await client.connect(
        new StdioClientTransport({ command: process.execPath, args: [LAUNCHER, "connect", file] }),
      );

      const search = () => client.callTool({ name: "mimir_search", arguments: { query: "boiler" } });
      expect((await search()).structuredContent.results).not.toEqual([]);
      await dev.api.post(`/api/keys/${credential.key_id}/revocation`);
      await expect(search()).rejects.toThrow("authentication_failed");
      await client.close();
    },
  );

  it("rotate with an overlap, show their last use, and take their open requests with them when revoked", async () => {
    const old = await issue("issue", "ody");
    const next = await issue("rotate", old.key_id, "--overlap", "1h");
    expect([await statusWith(old), await statusWith(next)]).toEqual([200, 200]);
    const newest = await issue("rotate", old.key_id, "--overlap", "0");
    expect([await statusWith(old), await statusWith(newest)]).toEqual([401, 200]);

    const asked = await new Agent(next).call("mimir.draft", { ...DRAFT, title: "From a stolen key" });
    await issue("revoke", next.key_id);
    expect([await statusWith(next), (await dev.agent("ody").outcome(asked, 0)).state]).toEqual([
      401,
      "cancelled",
    ]);
    expect((await issue("list")).keys.find(({ key_id }) => key_id === next.key_id)).toMatchObject({
      last_used_at: expect.any(String),
      revoked_at: expect.any(String),
    });
  });
});

describe("stopping and starting", () => {
  it("takes a disabled capability's tools away at once, even under a broken manifest", async () => {
    const manifest = readFileSync(join(dir, "pantheon.yaml"), "utf8");
    writeFileSync(join(dir, "pantheon.yaml"), `${manifest}\nworkloadz: 1\n`);
    await until(() => dev.output().includes("last good manifest"));

    expect((await pantheon(dir, "disable", "index")).code).toBe(0);
    expect(await dev.agent("ody").toolNames()).not.toContain("mimir.search");
    expect((await dev.agent("ody").call("mimir.search", { query: "boiler" })).code).toBe("policy_denied");
    expect(await dev.agent("ody").toolNames()).toContain("mimir.read");
    writeFileSync(join(dir, "pantheon.yaml"), manifest);
  });

  it("stops cleanly on Ctrl-C, and comes back with its credentials, its data and the operator's choice", async () => {
    const before = dev.local;
    expect(await dev.stop()).toBe(0);
    expect(existsSync(join(dir, ".pantheon/local.json"))).toBe(false);
    await until(() =>
      fetch(before.console.url).then(
        () => false,
        () => true,
      ),
    );
    expect(await pantheon(dir, "approvals")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("needs a running stack"),
    });

    dev = await startDev(dir);
    expect(dev.output()).not.toContain("Checking");
    expect([dev.local.console.token, dev.local.workloads.ody.token]).toEqual([
      before.console.token,
      before.workloads.ody.token,
    ]);
    expect(await dev.agent("ody").toolNames()).not.toContain("mimir.search");
    await pantheon(dir, "enable", "index");
    await until(
      async () =>
        (await dev.agent("ody").call("mimir.search", { query: "boiler" })).result?.structuredContent.results
          .length,
    );
  });
});

it("shows the main job unattended with demo", async () => {
  const { code, json } = await pantheon(tempFolder(), "demo", "--json");
  expect([code, json.steps.length]).toEqual([0, 7]);
});
