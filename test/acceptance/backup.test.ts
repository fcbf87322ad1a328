import { randomBytes } from "node:crypto";
import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { restore } from "../../cli/backup/restore.ts";
import { loadDeployment } from "../../cli/deployment/deployment.ts";
import { Agent } from "../../cli/operator/agent.ts";
import { ConsoleClient } from "../../cli/operator/console-client.ts";
import { Throwaway } from "../../cli/stack/throwaway.ts";
import { deploymentFolder, pantheon, tempFolder } from "../support/cli.ts";
import { auditRecords, freshDeployment, MINIMAL, ownerCookie, until } from "../support/deployment.ts";
import { MAIL_SECRETS, mailWorkload } from "../support/mail.ts";

const LONG = "語\u2028".repeat(60_000);
const BYTES = randomBytes(300_000);

let source, target, mail, manifest, file, spent, cookie, oldAccess;

const keysOf = (dir) => join(dir, "keys.local.env");
const bucketOf = (stack) => stack.stack.miniflare.getR2Bucket("BUCKET", "pantheon-core-local");

beforeAll(async () => {
  const upstream = await mailWorkload();
  mail = upstream.mail;
  manifest = { ...MINIMAL, workloads: { ody: upstream.workload } };
  source = await freshDeployment(manifest, { secrets: MAIL_SECRETS });
  file = join(tempFolder(), "pantheon.backup");
  const ody = source.agent("ody");
  oldAccess = source.stack.local.workloads.ody;
  cookie = await ownerCookie(source);
  await ody.call("mail.file", { text: LONG }, { request_id: "done" });
  spent = await ody.call("mail.send", { text: "spent after the backup" }, { request_id: "spent" });
  await (await bucketOf(source)).put("any/bytes ü", BYTES, { customMetadata: { kind: "random" } });

  expect(await pantheon(source.dir, "backup", file)).toMatchObject({ code: 0 });

  await source.decide(spent, "approve_once");
  await ody.outcome(spent);
  await pantheon(source.dir, "audit", "verify");
  target = new Throwaway();
  for (const name of ["keys.local.env", "audit-heads.local.json"])
    copyFileSync(join(source.dir, name), join(target.dir, name));
  await target.start({
    manifest: { ...manifest, workloads: { ...manifest.workloads, added: {} } },
    secrets: MAIL_SECRETS,
  });
});

afterAll(() => Promise.all([source.dispose(), target?.dispose(), mail.stop()]));

describe("backup", () => {
  it("writes one private age file, and does not overwrite another unasked", async () => {
    expect(readFileSync(file, "latin1")).toMatch(/^age-encryption.org\/v1\n/);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect((await pantheon(source.dir, "backup", file)).stderr).toContain("--overwrite");
  });

  it("is closed to the owner's browser", async () => {
    const { status } = await fetch(`${source.api.url}/api/state/inventory`, { headers: { cookie } });

    expect(status).toBe(403);
  });
});

describe("restore refuses", () => {
  it("with the names of the missing keys, before anything else", async () => {
    const dir = deploymentFolder();
    expect((await pantheon(dir, "restore", file)).stderr).toMatch(
      /BACKUP_KEY, .*SIGNING_KEY, .*PSEUDONYM_KEY/,
    );

    writeFileSync(keysOf(dir), "PANTHEON_BACKUP_KEY=another");
    expect((await pantheon(dir, "restore", file)).stderr).toContain(
      "PANTHEON_BACKUP_KEY (the one here does not open it)",
    );

    writeFileSync(keysOf(dir), readFileSync(keysOf(source.dir), "utf8").replace("PSEUDONYM_KEY=", "$&0"));
    expect((await pantheon(dir, "restore", file)).stderr).toContain("are missing: PANTHEON_PSEUDONYM_KEY.");
  });

  it("a deployment that already holds a call", async () => {
    const { code, stderr } = await pantheon(source.dir, "restore", file);

    expect([code, stderr]).toEqual([1, expect.stringContaining("already holds a call")]);
    expect((await source.api.health()).ledgers).toMatchObject([{ paused: false }]);
  });

  it.each([
    ["cut short", (bytes) => bytes.subarray(0, -100), "damaged or cut short"],
    ["altered", (bytes) => bytes.with(-5000, bytes.at(-5000) ^ 1), "damaged or cut short"],
    ["something else", () => "a shopping list\n", "not a Pantheon backup"],
  ])("a file that is %s, and changes nothing", async (_, damage, message) => {
    writeFileSync(`${file}.bad`, damage(readFileSync(file)));

    await expect(
      restore(loadDeployment(target.dir, "local"), async () => target.api, `${file}.bad`),
    ).rejects.toThrow(message);

    expect(await target.api.approvals()).toEqual([]);
    expect((await target.api.health()).ledgers).toMatchObject([{ paused: false }, { paused: false }]);
  });
});

describe("a restored deployment", () => {
  it("comes of running the command again, if the first run was interrupted", async () => {
    const flaky = new ConsoleClient(target.api.url, {});
    flaky.send = (path, init) =>
      path.includes("heimdall-ody") && init.body.includes('"commit"')
        ? Promise.reject(new Error("Lost."))
        : target.api.send(path, init);
    await expect(restore(loadDeployment(target.dir, "local"), async () => flaky, file)).rejects.toThrow(
      "unfinished",
    );
    await target.start();

    expect(await pantheon(target.dir, "restore", file, "--json")).toMatchObject({
      code: 0,
      json: { files: 1, unknown: 1 },
    });
  });

  it("starts paused, and lets no earlier credential or session in", async () => {
    const old = Agent.withToken("ody", { ...oldAccess, url: target.stack.local.workloads.ody.url });

    expect((await target.api.health()).ledgers).toMatchObject([{ paused: true }, { paused: true }]);
    expect((await old.call("mail.read", { text: "old" })).status).toBe(401);
    expect((await fetch(`${target.api.url}/api/approvals`, { headers: { cookie } })).status).toBe(401);
  });

  it("cannot spend an approval a second time", async () => {
    await target.start();
    await target.api.post("/api/resume");

    expect(await target.decide(spent, "approve_once")).toBe(409);
    for (const request_id of ["spent", "a-new-id"]) {
      const again = await target
        .agent("ody")
        .call("mail.send", { text: "spent after the backup" }, { request_id });
      expect(again.code).toBe("outcome_unknown");
    }
    expect(mail.callsWith("spent after the backup")).toHaveLength(1);
    expect((await target.api.get("/api/audit/trace/spent")).gaps).toMatchObject([{ kind: "restore" }]);
  });

  it("has its results and its files, byte for byte", async () => {
    const replayed = await target.agent("ody").call("mail.file", { text: LONG }, { request_id: "done" });
    const stored = await (await bucketOf(target)).get("any/bytes ü");

    expect(replayed.result.structuredContent.text).toBe(LONG);
    expect(mail.callsWith(LONG)).toHaveLength(1);
    expect(Buffer.from(await stored.arrayBuffer()).equals(BYTES)).toBe(true);
    expect(stored.customMetadata).toEqual({ kind: "random" });
  });

  it("opens an audit epoch that cites the last signed head, and verifies", async () => {
    const records = await auditRecords(target);
    const opening = records.findIndex(({ event_type }) => event_type === "audit.epoch_opened");
    const { stream, sequence, hash } = records.slice(0, opening).findLast(({ signature }) => signature);

    expect(records[opening].cites).toEqual({ stream, sequence, hash });
    expect(records.slice(opening).filter((record) => !record.stream.includes("@epoch_"))).toEqual([]);
    expect((await pantheon(target.dir, "audit", "verify")).code).toBe(0);
  });

  it("does not verify for an operator who did not ask for the restore", async () => {
    writeFileSync(`${file}.jsonl`, await (await target.api.request("/api/audit/export")).text());

    expect((await pantheon(source.dir, "audit", "verify", `${file}.jsonl`)).stdout).toContain("seen earlier");
  });
});

it("removes what is past its retention, still verifies, and never frees an open or unknown call's key", async () => {
  const ody = source.agent("ody");
  const call = (tool, text) => ody.call(tool, { text }, { request_id: text });
  const open = await call("mail.send", "open");
  call("mail.hang", "lost").catch(() => {});
  await until(() => mail.callsWith("lost").length > 0);
  const restartWith = (retention) => source.start({ manifest: { ...manifest, retention } });
  const detail = async (id) =>
    (await fetch(`${source.api.url}/approvals/${id}`, { headers: { cookie } })).text();
  expect(await detail(spent.approval.approval_id)).toContain("spent after the backup");

  await restartWith({ arguments: "200ms", results: "200ms" });
  await until(async () => !(await detail(spent.approval.approval_id)).includes("spent after the backup"));
  expect(
    (await ody.call("mail.file", { text: LONG }, { request_id: "done" })).result.content[0].text,
  ).toContain("not available");

  await restartWith({ arguments: "200ms", results: "200ms", requests: "200ms", records: "1s" });
  await until(async () => (await auditRecords(source)).every(({ workload_id }) => !workload_id));
  expect((await pantheon(source.dir, "audit", "verify")).code).toBe(0);
  await until(async () => (await (await bucketOf(source)).list({ prefix: "audit/" })).objects.length < 8);

  expect((await call("mail.send", "open")).approval).toMatchObject(open.approval);
  expect((await call("mail.hang", "lost")).code).toBe("outcome_unknown");
  expect(await detail(open.approval.approval_id)).toContain("open");
  expect(mail.callsWith("lost")).toHaveLength(1);
});
