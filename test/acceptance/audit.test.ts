import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Loki } from "../stand-ins/loki.ts";
import { runChecks } from "../support/checks.ts";
import { deploymentFolder, pantheon, tempFolder } from "../support/cli.ts";
import { auditRecords, freshDeployment, mcpClient, until } from "../support/deployment.ts";
import { MAIL_SECRETS, mailWorkload } from "../support/mail.ts";

const secrets = { ...MAIL_SECRETS, LOKI_TOKEN: "loki-token" };

let stack, mail, loki, ody, manifest;

beforeAll(async () => {
  const upstream = await mailWorkload();
  mail = upstream.mail;
  loki = await new Loki().start();
  manifest = {
    audit: { grafana: { url: loki.url, user: 123456, secret: "LOKI_TOKEN" } },
    workloads: { ody: upstream.workload, muninn: upstream.secondWorkload },
  };
  stack = await freshDeployment(manifest, { secrets });
  ody = stack.agent("ody");
});

afterAll(() => Promise.all([stack.dispose(), mail.stop(), loki.stop()]));

const trace = (id) => stack.api.get(`/api/audit/trace/${id}`);
const search = (query) => stack.api.get(`/api/audit/search?${new URLSearchParams(query)}`);
const summary = () => stack.api.get("/api/audit/summary");
const exported = async () => (await stack.api.request("/api/audit/export")).text();
const audit = (...args) => pantheon(stack.dir, "audit", ...args);
const copied = (id) => until(() => loki.entries.find(({ line }) => line.event_id === id));
const lastRecordOf = async (answer) => (await trace(answer.request_id)).records.at(-1);

describe("trace", () => {
  it("follows an action through request, policy, approval, connector, downstream identity and result", async () => {
    const asked = await ody.call(
      "mail.send",
      { text: "rent" },
      { request_id: "rent-1", task_id: "rent-task" },
    );
    await ody.call("mail.send", { text: "rent" }, { request_id: "rent-2" });
    await stack.agent("muninn").call("mail.read", { text: "same id" }, { request_id: "rent-2" });
    await stack.decide(asked, "approve_once");
    await ody.outcome(asked);

    const { records, gaps } = await trace(asked.approval.approval_id);

    expect(records.map(({ event_type }) => event_type)).toEqual([
      "approval.requested",
      "tool.repeated",
      "approval.approved",
      "tool.dispatched",
      "tool.completed",
    ]);
    expect(gaps).toEqual([]);
    expect(records.at(-1)).toMatchObject({
      request_id: "rent-1",
      workload_id: "ody",
      policy_version: expect.any(String),
      decision: "approved",
      interface: "webui",
      connector_reference: expect.stringContaining("mail"),
      downstream_identity: expect.any(String),
      result_hash: expect.stringMatching(/^[0-9a-f]{64}$/),
      status: "success",
    });
    for (const id of ["rent-1", "rent-task", asked.detail_reference, records[3].event_id])
      expect((await trace(id)).records).toEqual(records);

    const { short_id } = (await stack.api.approvals())[0];
    expect((await audit("trace", short_id)).stdout).toMatch(
      /approval\.approved.*decided via +webui.*downstream as/s,
    );
  });

  it("gives the precise reason behind a detail_reference", async () => {
    const { detail_reference } = await ody.call("mail.burn");

    expect((await trace(detail_reference)).records).toMatchObject([
      { event_type: "tool.refused", reason: expect.any(String) },
    ]);
  });

  it("shows a crash as a gap, for a write and for a read that left no call behind", async () => {
    ody.call("mail.hang", { text: "crash" }, { request_id: "crashed" }).catch(() => {});
    const client = await mcpClient(ody);
    client.callTool({ name: "mail_stall", arguments: { text: "crash" } }).catch(() => {});
    await until(() => mail.callsWith("crash").length === 2);
    await stack.start();

    const { records, gaps } = await trace("crashed");
    expect(gaps).toMatchObject([{ kind: "crash", after: records[0].event_id }]);
    const { entries } = await search({ text: "mail_stall" });
    expect((await trace(entries[0].id)).gaps).toMatchObject([{ kind: "no_result" }]);
  });
});

describe("search and summary", () => {
  it("pages through one entry for each action, across sealed and unsealed records", async () => {
    const muninn = stack.agent("muninn");
    const waiting = await muninn.call("mail.send", { text: "waits" }, { request_id: "bulk-waits" });
    for (let round = 0; round < 10; round++) {
      const ids = Array.from({ length: 45 }, (_, n) => `bulk-${round}-${n}`);
      await Promise.all(ids.map((request_id) => muninn.call("mail.read", { text: "x" }, { request_id })));
    }
    await summary();
    const bucket = await stack.stack.miniflare.getR2Bucket("BUCKET", "pantheon-core-local");
    await until(async () => (await bucket.list()).objects.length > 0);

    const entries = [];
    for (let page = { next: 10 ** 9 }; page.next; entries.push(...page.entries))
      page = await search({ workload: "muninn", text: "MAIL", limit: 120, before: page.next });

    const ids = entries.map(({ record }) => record.request_id).filter((id) => id.startsWith("bulk"));
    expect([ids.length, new Set(ids).size, ids.at(-1)]).toEqual([451, 451, "bulk-waits"]);
    expect((await search({ status: "pending" })).entries).toMatchObject([{ id: waiting.detail_reference }]);
    expect((await search({ text: "bulk-0-7" })).entries).toMatchObject([
      { title: "mail.read", status: "success" },
    ]);
    expect((await trace("bulk-0-7")).records).toHaveLength(2);
  });

  it("says what the agents did, what waits, which tools ask most, and whether the chain holds", async () => {
    const { json, code } = await audit("summary", "--since", "7d", "--json");

    expect(code).toBe(0);
    expect(json).toMatchObject({
      workloads: [
        { workload: "muninn", calls: 452, succeeded: 451, asked: 1 },
        { workload: "ody", refused: 1, unknown: 1 },
      ],
      asking: [{ tool: "mail.send", asked: 2, approved: 1 }],
      waiting: { approvals: 1, unknown: 1 },
      chain: { holds: true },
    });
    expect((await stack.api.send("/api/audit/summary?since=lately")).status).toBe(400);
  });
});

describe("export and verify", () => {
  it("exports everything up to the moment it is asked, and nothing new when asked again", async () => {
    await ody.call("mail.read", { text: "last" }, { request_id: "just-now" });

    const text = await exported();

    expect(text).toContain("just-now");
    expect(await exported()).toBe(text);
  });

  it("verifies a saved export with nothing but the saved heads, and fails one that ends before them", async () => {
    const [elsewhere, older] = [tempFolder(), await exported()];
    const [file, heads] = [join(elsewhere, "audit.jsonl"), join(elsewhere, "heads.json")];
    await ody.call("mail.read", { text: "newer" });
    expect((await audit("verify")).code).toBe(0);
    copyFileSync(join(stack.dir, "audit-heads.local.json"), heads);
    const verify = (text, ...flags) => {
      writeFileSync(file, text);
      return pantheon(elsewhere, "audit", "verify", file, "--heads", heads, "--json", ...flags);
    };

    const asSaved = `\uFEFF${(await audit("export")).stdout.replaceAll("\n", "\r\n")}\r\n`;
    expect((await verify(asSaved)).json).toMatchObject({ ok: true });
    expect(await verify(older)).toMatchObject({
      code: 1,
      json: { problem: expect.stringContaining("seen earlier") },
    });
    expect((await verify(older, "--older")).code).toBe(0);
  });

  it("still verifies old records after the signing and pseudonym keys are rotated", async () => {
    for (const key of ["signing", "pseudonym"])
      expect((await pantheon(stack.dir, "rotate", key)).code).toBe(0);
    await stack.start();
    await ody.call("mail.read", { text: "rotated" });

    const records = await auditRecords(stack);

    expect(new Set(records.flatMap(({ public_key }) => public_key ?? [])).size).toBe(2);
    expect(new Set(records.map(({ owner_id }) => owner_id)).size).toBe(2);
    expect((await audit("verify")).code).toBe(0);
  });
});

describe("the Grafana copy", () => {
  it("has HMACs in place of guessable hashes", async () => {
    const [first, second] = [
      await ody.call("mail.read", { text: "yes" }),
      await ody.call("mail.read", { text: "yes" }),
    ];
    const record = await lastRecordOf(first);

    const { labels, line } = await copied(record.event_id);

    expect(labels).toEqual({ service_name: "pantheon", environment: "local", worker: "heimdall-ody" });
    expect(line).toMatchObject({ tool_id: "mail.read", status: "success" });
    expect(line.argument_hmac).toBe((await copied((await lastRecordOf(second)).event_id)).line.argument_hmac);
    for (const field of ["argument_hash", "result_hash", "hash", "previous_hash"])
      expect(loki.bodies.join()).not.toContain(record[field]);
  });

  it("delays no call and no record while Grafana hangs", async () => {
    const [reached, released] = [Promise.withResolvers(), Promise.withResolvers()];
    loki.interfere = () => {
      reached.resolve();
      return released.promise;
    };
    await lastRecordOf(await ody.call("mail.read", { text: "before" }));
    await reached.promise;

    const record = await lastRecordOf(await ody.call("mail.file", { text: "meanwhile" }));

    expect(record.status).toBe("success");
    released.resolve();
    await copied(record.event_id);
  });

  it("moves on past records that Grafana rejects, and splits a push that is too large", async () => {
    loki.interfere = () => 400;
    const rejected = await lastRecordOf(await ody.call("mail.read", { text: "rejected" }));
    await until(async () => (await summary()).grafana.waiting === 0);
    loki.interfere = (body) => (body.split("event_id").length > 2 ? 413 : undefined);

    await copied((await lastRecordOf(await ody.call("mail.read", { text: "after" }))).event_id);

    expect(loki.bodies.join()).not.toContain(rejected.event_id);
    expect((await summary()).grafana.rejected).toBeGreaterThan(0);
    loki.interfere = () => undefined;
  });

  it("passes the audit-export checks", async () => {
    const { checks, failed } = await runChecks(deploymentFolder({ audit: manifest.audit }, secrets), [
      "audit-export",
    ]);

    expect(failed).toEqual([]);
    expect(loki.entries.some(({ labels }) => labels.environment === "verify")).toBe(true);
    expect(checks.length).toBeGreaterThanOrEqual(4);
  });

  it("sends nothing while audit-export is off, and the audit works without it", async () => {
    await stack.start({ capabilities: ["workloads"] });
    const pushes = loki.bodies.length;

    await lastRecordOf(await ody.call("mail.read", { text: "off" }));

    expect((await audit("verify")).code).toBe(0);
    expect(loki.bodies).toHaveLength(pushes);
  });
});

it("reports a record that an administrator edited in the bucket", async () => {
  const bucket = await stack.stack.miniflare.getR2Bucket("BUCKET", "pantheon-core-local");
  const [{ key }] = (await bucket.list()).objects;
  const text = await (await bucket.get(key)).text();
  const { sequence, stream } = JSON.parse(text.split("\n").find((line) => line.includes('"mail.send"')));
  await bucket.put(key, text.replace('"mail.send"', '"mail.read"'));

  const { code, stdout } = await audit("verify");

  expect([code, stdout]).toEqual([1, expect.stringContaining(`record ${sequence} of ${stream} was altered`)]);
  expect((await summary()).chain).toMatchObject({
    holds: false,
    problem: expect.stringContaining("altered"),
  });
});
