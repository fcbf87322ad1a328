import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { backUp } from "../../cli/backup/back-up.ts";
import { restore } from "../../cli/backup/restore.ts";
import { ScriptedMuninn } from "../../cli/transcripts/muninn.ts";
import { STACK_SECRET } from "../support/broker.ts";
import { contentOf } from "../support/calls.ts";
import { pantheon, tempFolder } from "../support/cli.ts";
import { auditRecords, mcpClient, until } from "../support/deployment.ts";
import { hitsFor } from "../support/knowledge.ts";
import { liveIn, MARKER, marked, wholeHouse } from "../support/whole-house.ts";

const FIRST_FORMAT = join(import.meta.dirname, "../fixtures/first-format");

const house = await wholeHouse();
let lived;

afterAll(() => house.stop());

/** Requests that go wrong in every way that we answer, each with a marker in it. It gives the answers. */
async function provokeErrors({ stack, channels, hermes, ody }) {
  const text = marked("argument");
  const post = async (url, key, body = `{"${text}`) => {
    const headers = {
      authorization: `Bearer ${key}`,
      cookie: `session=${marked("cookie")}`,
      "content-type": "application/json",
    };
    return (await fetch(`${url}?token=${marked("query")}`, { method: "POST", headers, body })).text();
  };
  const { url, key } = ody.credential;
  hermes.answer = () => Promise.reject(new Error(marked("model-error")));
  const chat = JSON.stringify({ model: "ody", messages: [{ role: "user", content: text }] });
  const refusals = [
    await ody.call(marked("tool"), { text }),
    await ody.call("mail.strict", { text: [text] }),
    await ody.call("mail.strict", { text }, { request_id: "written" }),
    await ody.call("mail.send", { text }, { schema: text }),
    await ody.call("mail.send", { text }),
    await ody.call("gone.read", { text }),
    await ody.call("mimir.read", { page_id: text }),
    await ody.call("update.check", { component: text }),
    await ody.call("approval.status", { approval_id: text }),
    await stack.agent("muninn").call("captures.run", { monitor_id: text }),
    await stack.agent("muninn").call("transcripts.read", { object_hash: text }),
  ];
  expect(refusals.filter(({ code }) => !code)).toEqual([]);
  // An upstream's own error is the call's result, which is the agent's to see.
  await ody.call("mail.faulty", { text });
  return [
    ...refusals,
    await (await mcpClient(ody)).callTool({ name: "mail_strict", arguments: { text: [text] } }),
    ...(await Promise.all([
      ...["/v1/calls", "/mcp"].flatMap((path) => [post(url + path, key), post(url + path, marked("token"))]),
      post(`${channels.url}/v1/chat/completions`, marked("token")),
      post(`${channels.url}/v1/chat/completions`, channels.chat_key),
      post(`${channels.url}/v1/chat/completions`, channels.chat_key, chat),
      post(channels.signal_webhook, marked("token")),
      post(`${stack.api.url}/api/pause`, marked("token")),
      post(`${stack.api.url}/api/keys`, stack.stack.local.console.token),
    ])),
    await stack.api.get("/api/probes"),
  ];
}

it("lets no marker secret into the audit, the Grafana copy, the logs or an error, whichever capability runs", async () => {
  const { stack, loki } = house;
  lived = await liveIn(house);
  const errors = await provokeErrors(house);
  const records = await auditRecords(stack);
  await until(() => loki.entries.length >= records.length);

  expect(lived).toMatchObject({
    approved: "succeeded",
    edited: "succeeded",
    turns: 4,
    captured: true,
    update: "succeeded",
  });
  const workers = new Set(records.map(({ stream }) => stream.split("/")[0]));
  expect([...workers].sort()).toEqual(
    stack.stack.plan.workers
      .map(({ name }) => name)
      .filter((name) => name !== "console")
      .sort(),
  );
  const credentials = stack.stack.plan.workers.flatMap(({ secrets }) => [...secrets.values()]);
  const hidden = [MARKER, STACK_SECRET, house.ody.credential.key, "ada@example.com", ...credentials];
  for (const [place, entries] of Object.entries({
    audit: records,
    grafana: loki.entries,
    logs: stack.logs,
    errors,
  })) {
    const leaks = entries.filter((entry) => hidden.some((secret) => JSON.stringify(entry).includes(secret)));
    expect.soft(leaks, place).toEqual([]);
  }
});

it("sends the owner a digest by Signal", async () => {
  house.manifest.audit.digest = "2s";
  await house.start();

  // A digest counts from the start of a minute, so calls from before this test may be too old for it.
  const digest = await until(
    async () => {
      const asked = await house.stack.agent("ody").call("mail.send", { text: crypto.randomUUID() });
      await house.stack.decide(asked, "deny");
      return house.signal.texts.find((text) => text.includes("Asked you most"));
    },
    60_000,
    1000,
  );

  expect(digest).toMatch(
    /ody: \d+ call.*Asked you most.*mail\.send.*Waiting for you.*The audit chain holds/s,
  );
});

describe("a restore brings back every Worker's state and none of its authority", () => {
  async function expectRestores(file, { keys, session }) {
    const target = await wholeHouse();
    onTestFinished(() => target.stop());
    const { stack } = target;
    const { deployment } = stack.stack.plan;
    for (const [name, value] of Object.entries(keys))
      if (/BACKUP|AUDIT|PSEUDONYM/.test(name)) deployment.keys.replace(name, value);
    await target.start();

    await restore(deployment, async () => stack.api, file);

    await target.start();
    await stack.api.post("/api/resume");
    const [ody, muninn] = [stack.agent("ody"), new ScriptedMuninn(stack.agent("muninn"))];
    const leased = await muninn.lease();
    expect(leased.manifest.sequence).toBe(2);
    expect((await muninn.read(leased)).messages).toHaveLength(2);
    expect((await muninn.commit(leased, await muninn.draft(leased))).status).toBe(200);
    const { drafts } = await stack.api.get("/api/drafts");
    expect(drafts.filter(({ title }) => title.startsWith("Synthetic conversation"))).toHaveLength(2);

    const { affine_page_id: page_id } = await until(async () => (await hitsFor(ody, "October"))[0]);
    expect((await contentOf(ody, "mimir.read", { page_id })).markdown).toContain(marked("edit"));
    const { events } = await contentOf(stack.agent("muninn"), "captures.events");
    const { capture_id } = events[0];
    expect((await contentOf(stack.agent("muninn"), "captures.read", { capture_id })).text).toContain(
      marked("page"),
    );
    expect((await target.turns()).length).toBeGreaterThanOrEqual(4);

    expect((await ody.call("mail.send", { text: marked("left-open") })).code).toBe("outcome_unknown");
    const late = { session_id: session, message: "Late", files: [{ path: "config/app.yaml", content: "" }] };
    expect((await ody.call("maintenance.commit", late)).safe_message).toMatch(/session/i);
    expect([target.mail.received, target.hermes.turns, target.world.executed]).toEqual([[], [], []]);
    expect((await pantheon(stack.dir, "audit", "verify")).code).toBe(0);
  }

  it("from today's backup, and resumes a checkpoint without a duplicate draft", async () => {
    const [file, { deployment }] = [join(tempFolder(), "today.backup"), house.stack.stack.plan];
    await backUp(deployment, house.stack.api, file);

    await expectRestores(file, { ...lived, keys: deployment.keys.all() });
  });

  it("from the first storage format, with today's migrations", () =>
    expectRestores(
      join(FIRST_FORMAT, "state.backup"),
      JSON.parse(readFileSync(join(FIRST_FORMAT, "facts.json"), "utf8")),
    ));
});
