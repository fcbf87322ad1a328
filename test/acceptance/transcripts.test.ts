import { copyFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { restore } from "../../cli/backup/restore.ts";
import { parseManifest } from "../../cli/deployment/manifest-file.ts";
import { PSEUDONYM_KEY, render } from "../../cli/plan/render.ts";
import { Throwaway } from "../../cli/stack/throwaway.ts";
import { ScriptedMuninn } from "../../cli/transcripts/muninn.ts";
import { hashJson } from "../../shared/crypto/hash.ts";
import { EMPTY_CHAIN, follows, TranscriptManifest } from "../../shared/transcripts/chain.ts";
import { Checkpoint } from "../../shared/transcripts/handoff.ts";
import { TranscriptWindow } from "../../shared/transcripts/window.ts";
import { HERMES_KEY, HermesStandIn } from "../stand-ins/hermes.ts";
import { pantheon } from "../support/cli.ts";
import {
  auditRecords,
  freshDeployment,
  killRuntime,
  MINIMAL,
  mcpClient,
  ownerCookie,
  until,
} from "../support/deployment.ts";

const OWNER = "11111111-2222-4333-8444-555555555555";
const SESSION = "20270102_090000_a1b2c3d4";
const BOT_TOKEN = `7123456789:AA${"Ab3dE6gH9jK".repeat(3)}`;

let stack, hermes, sessions, manifest, muninn;
/** Runs before Hermes answers a request for messages. */
let beforeMessages = () => {};

beforeAll(async () => {
  hermes = new HermesStandIn();
  sessions = hermes.sessions;
  sessions.clock = () => Date.now() / 1000 - 3600;
  const { routes } = sessions;
  sessions.routes = new routes.constructor()
    .use("/api/sessions/:id/messages", async (c, next) => (await beforeMessages(c)) ?? next())
    .route("/", routes);
  await hermes.start();
  const curator = {
    classifications: ["general", "private"],
    rate_limit: "100000/m",
    tools: {
      "transcripts.lease": {},
      "transcripts.read": {},
      "transcripts.commit": {},
      "mimir.draft": { decision: "allow" },
    },
  };
  manifest = {
    ...MINIMAL,
    ...hermes.manifest(),
    owner: { id: "ada", signal: OWNER },
    knowledge: { pages: { type: "embedded" } },
    transcripts: { sources: ["Signal"] },
    workloads: { ody: { classifications: ["general", "private"] }, muninn: curator, deputy: curator },
  };
  stack = await freshDeployment(manifest, { secrets: hermes.secrets });
  muninn = new ScriptedMuninn(stack.agent("muninn"));
});

afterAll(() => Promise.all([stack.dispose(), hermes.stop()]));

function turn(id, question, answer = `re ${question}`) {
  if (!sessions.has(id)) sessions.create(id, { source: "signal", user_id: OWNER });
  sessions.append(id, { role: "user", content: question });
  sessions.append(id, { role: "assistant", content: answer });
}

const pass = (body) => stack.api.post("/api/transcripts/export", body);
const status = () => stack.api.get("/api/transcripts");
const deferralOf = async (id) => (await status()).deferred.find(({ session_id }) => session_id === id);
const textsOf = (reviewed) => reviewed.map(({ window }) => window.messages.map(({ text }) => text));
const bucket = () => stack.stack.miniflare.getR2Bucket("BUCKET", "pantheon-transcripts-local");

async function exported() {
  await pass();
  await pass();
  return muninn.drain();
}

async function leaseOf(id) {
  turn(id, id);
  await pass();
  await pass();
  return muninn.lease();
}

describe("the exporter", () => {
  it("publishes a quiet conversation on its second sighting, once, with no secret or raw identifier", async () => {
    sessions.create(SESSION, { source: "signal", user_id: OWNER, title: `Bot ${BOT_TOKEN}` });
    const call = { id: "1", function: { name: "send", arguments: JSON.stringify({ token: BOT_TOKEN }) } };
    const ordinary = "kiosk-replacement-schedule-2027 MAX_TOKENS=4096 7c9e6679-7425-40de-944b-e07fc1f90ae7";
    for (const message of [
      { role: "system", content: "You are Ody." },
      { role: "user", content: `${BOT_TOKEN} 密钥${HERMES_KEY}です ${OWNER} ${SESSION} ${ordinary}` },
      { role: "assistant", content: "Let me try.", tool_calls: [call] },
      { role: "tool", content: `sent with ${BOT_TOKEN}`, tool_call_id: "1" },
      {
        role: "assistant",
        content: `Done: ${stack.agent("ody").credential.key}`,
        reasoning: "Private thoughts.",
      },
    ]) {
      sessions.append(SESSION, message);
    }

    expect(await pass()).toMatchObject({ published: 0, waiting: 1 });
    expect(await pass()).toMatchObject({ published: 1, waiting: 0 });
    expect(await pass()).toMatchObject({ published: 0, fetched: 0 });

    const reviewed = await muninn.drain();
    expect(textsOf(reviewed)).toEqual([
      [`[redacted] 密钥[redacted]です [redacted] [redacted] ${ordinary}`, "Done: [redacted]"],
    ]);
    const [{ manifest: first, window }] = reviewed;
    expect(follows(TranscriptManifest.parse(first), EMPTY_CHAIN)).toBe(true);
    expect(hashJson(TranscriptWindow.parse(window))).toBe(first.objects[0].object_hash);
    const everything = JSON.stringify([reviewed, await auditRecords(stack), stack.logs]);
    for (const hidden of [BOT_TOKEN, HERMES_KEY, OWNER, SESSION, "Private thoughts"])
      expect(everything).not.toContain(hidden);
  });

  it("restarts the count at any change, and waits for quiet, an answer and pending calls", async () => {
    turn("edited", "before");
    turn("recent", "just now");
    sessions.append("recent", { role: "assistant", content: "more", timestamp: Date.now() / 1000 });
    turn("calling", "a");
    sessions.append("calling", { role: "user", content: "b", timestamp: sessions.clock() });
    sessions.append("calling", { role: "assistant", tool_calls: [{ name: "x", arguments: "{}" }] });
    sessions.create("unanswered", { source: "signal", user_id: OWNER });
    sessions.append("unanswered", { role: "user", content: "hello?" });

    await pass();
    sessions.history("edited")[0].content = "after";
    expect((await pass()).published).toBe(0);
    expect(await pass()).toMatchObject({ published: 1, waiting: 2 });
    expect(textsOf(await muninn.drain())).toEqual([["after", "re before"]]);
  });

  it("publishes only the new turns after a child session takes over, and records what compaction hid", async () => {
    for (const n of [1, 2, 3, 4, 5, 6]) turn("long", `q${n}`);
    const [before] = await exported();
    sessions.compactIntoChild("long", "long-child", { keep: 2 });
    for (const n of [7, 8]) turn("long", `q${n}`);
    const [after, ...others] = await exported();

    expect(others).toEqual([]);
    expect(after.window.session_reference).toBe(before.window.session_reference);
    expect(
      after.window.messages.map(({ position, text, gap_before }) => [position, text, gap_before]),
    ).toEqual([
      [13, "q7", undefined],
      [14, "re q7", undefined],
      [15, "q8", undefined],
      [16, "re q8", undefined],
    ]);

    for (const question of ["hidden", "q10"]) turn("long", question);
    sessions.compactInPlace("long", { keep: 2 });
    expect((await exported())[0].window.messages[0]).toMatchObject({ text: "q10", gap_before: true });
    expect((await status()).gaps).toMatchObject([
      { reason: "compacted", session_id: "long-child", before_position: 17 },
    ]);
  });

  it("leaves what a fork copied to its parent", async () => {
    turn("trunk", "shared");
    sessions.create("fork", {
      source: "signal",
      user_id: OWNER,
      parent_session_id: "trunk",
      started_at: sessions.clock() + 1,
    });
    for (const row of sessions.history("trunk")) sessions.append("fork", row);
    turn("fork", "forked");
    // What is new in the fork is known only once its parent is published, so it takes one more pass.
    await pass();
    expect(textsOf(await exported())).toEqual([
      ["shared", "re shared"],
      ["forked", "re forked"],
    ]);
  });

  it("leaves out other people, other sources and WebUI, but exports a canary that is named by hand", async () => {
    sessions.create("theirs", { source: "signal", user_id: crypto.randomUUID() });
    sessions.create("cron", { source: "cron" });
    sessions.create("web", { source: "webui" });
    sessions.create("web-other", { source: "webui" });
    for (const id of ["theirs", "cron", "web", "web-other"]) turn(id, id);
    expect(await exported()).toEqual([]);
    expect(sessions.requests.filter((path) => /\/(theirs|cron|web)/.test(path))).toEqual([]);

    await pass({ canary: "web" });
    expect(
      (await pantheon(stack.dir, "transcripts", "export", "--canary", "web", "--json")).json.published,
    ).toBe(1);
    expect(textsOf(await muninn.drain())).toEqual([["web", "re web"]]);
    await expect(pass({ canary: "theirs" })).rejects.toThrow("no conversation of yours");
  });

  it("goes on past a conversation that Hermes will not give, and says when Hermes is down", async () => {
    turn("broken", "broken");
    turn("sound", "sound");
    beforeMessages = (c) => (c.req.param("id") === "broken" ? c.json({}, 500) : undefined);
    expect(textsOf(await exported())).toEqual([["sound", "re sound"]]);
    beforeMessages = () => {};
    await hermes.stop();
    await expect(pass()).rejects.toThrow("Hermes' API server does not answer.");
    await hermes.start();
    expect(textsOf(await exported())).toEqual([["broken", "re broken"]]);
  });
});

describe("a deferred window", () => {
  it("publishes nothing while others go on, until the owner drops the message in the CLI", async () => {
    turn("leaky", "first");
    turn("leaky", `Call https://api.telegram.org/bot${BOT_TOKEN}/getMe`, "I would rather not.");
    turn("other", "other");
    expect(textsOf(await exported())).toEqual([["other", "re other"]]);
    const { deferral_id, ...deferral } = await deferralOf("leaky");
    expect(deferral).toMatchObject({ reason: "credential_url", message: { role: "user" }, message_count: 4 });
    expect(await pass()).toMatchObject({ deferred: 1, fetched: 0 });

    const listed = await pantheon(stack.dir, "transcripts", "deferred");
    expect(listed.stdout).toMatch(new RegExp(`${deferral_id}.*leaky\\n.*URL with credentials`));
    expect((await pantheon(stack.dir, "transcripts", "drop", deferral_id, "message")).code).toBe(0);

    await pass();
    expect(textsOf(await muninn.drain())).toEqual([
      ["first", "re first", "[dropped by the owner]", "I would rather not."],
    ]);
    expect(await deferralOf("leaky")).toBeUndefined();
  });

  it("shows its reason in the console, where the owner can drop all of it", async () => {
    turn("<b>odd</b>", { not: "text" }, "What?");
    sessions.create("nobody", { source: "signal" });
    turn("nobody", "who am I");
    expect(await exported()).toEqual([]);
    const [malformed, ambiguous] = [await deferralOf("<b>odd</b>"), await deferralOf("nobody")];
    expect([malformed.reason, ambiguous.reason]).toEqual(["malformed_content", "ambiguous_identity"]);
    const dropPath = ({ deferral_id }) => `/transcripts/deferred/${deferral_id}/drop`;
    await expect(stack.api.post(`/api${dropPath(ambiguous)}`, { what: "message" })).rejects.toThrow(
      "Drop the window",
    );

    const headers = {
      cookie: await ownerCookie(stack),
      origin: stack.api.url,
      "sec-fetch-site": "same-origin",
    };
    const page = await (await fetch(`${stack.api.url}/transcripts`, { headers })).text();
    expect(page).toContain("not a well-formed message");
    expect(page).toContain("&lt;b&gt;odd&lt;/b&gt;");
    for (const deferral of [malformed, ambiguous]) {
      const body = new URLSearchParams({ what: "window" });
      const dropped = await fetch(stack.api.url + dropPath(deferral), {
        method: "POST",
        headers,
        body,
        redirect: "manual",
      });
      expect(dropped.status).toBe(303);
    }

    turn("<b>odd</b>", "again");
    const reviewed = await exported();
    expect(textsOf(reviewed)).toEqual([["again", "re again"]]);
    expect(reviewed[0].window.messages[0]).toMatchObject({ position: 3, gap_before: true });
    expect((await status()).deferred).toEqual([]);
  });
});

describe("the handoff", () => {
  it("gives the lease to one of many, and lets only that one renew and commit", async () => {
    turn("raced", "raced");
    await pass();
    await pass();
    const answers = await Promise.all(
      Array.from({ length: 12 }, () => stack.agent("muninn").call("transcripts.lease")),
    );
    expect(answers.map((answer) => answer.status).toSorted()).toEqual([200, ...Array(11).fill(409)]);
    const lease = answers.find(({ result }) => result).result.structuredContent;
    const { lease_reference } = lease;

    const deputy = new ScriptedMuninn(stack.agent("deputy"));
    expect((await deputy.commit(lease, await deputy.draft(lease))).code).toBe("conflict");
    expect((await stack.agent("deputy").call("transcripts.lease", { lease_reference })).code).toBe(
      "conflict",
    );
    const client = await mcpClient(stack.agent("muninn"));
    const { structuredContent: renewed } = await client.callTool({
      name: "transcripts_lease",
      arguments: { lease_reference },
    });
    await client.close();
    expect(renewed.lease_reference).toBe(lease_reference);
    expect(Date.parse(renewed.expires_at)).toBeGreaterThan(Date.parse(lease.expires_at));

    const changeId = await muninn.draft(lease);
    const commits = await Promise.all([1, 2, 3].map(() => muninn.commit(lease, changeId)));
    const checkpoints = commits.map(({ result }) => Checkpoint.parse(result.structuredContent));
    expect(checkpoints).toEqual(Array(3).fill((await status()).checkpoint));
    expect(checkpoints[0].committed_manifest_hash).toBe(lease.manifest.manifest_hash);
  });

  it("commits only on its own Ledger's record of a draft of that manifest", async () => {
    const lease = await leaseOf("unproven");
    const { checkpoint } = await status();
    const ofAnother = await muninn.draft({ manifest: { sequence: 0, manifest_hash: "a".repeat(64) } });
    const byAnother = await new ScriptedMuninn(stack.agent("deputy")).draft(lease);

    for (const changeId of ["call_invented", ofAnother, byAnother]) {
      expect(await muninn.commit(lease, changeId)).toMatchObject({ status: 409, code: "conflict" });
    }
    expect((await status()).checkpoint).toEqual(checkpoint);
    expect((await muninn.commit(lease, await muninn.draft(lease))).status).toBe(200);
  });

  it("makes one draft of a manifest, also if Muninn died before its commit and drafts it again", async () => {
    const lease = await leaseOf("redrafted");
    const provenance = { source_type: "conversation", source_id: lease.manifest.manifest_hash };
    const draft = async (markdown) =>
      (
        await stack
          .agent("muninn")
          .call("mimir.draft", { title: "Again", markdown, type: "Source", provenance })
      ).result.structuredContent;
    const [first, second] = [await draft("In these words."), await draft("In other words.")];
    expect(second.page_id).toBe(first.page_id);
    expect((await muninn.commit(lease, second.change_id)).status).toBe(200);
  });

  it("refuses to give a window whose bytes do not match its hash", async () => {
    const lease = await leaseOf("damaged");
    const key = `windows/${lease.manifest.objects[0].object_hash}`;
    const text = await (await (await bucket()).get(key)).text();
    await (await bucket()).put(key, text.replace("damaged", "altered"));
    await expect(muninn.read(lease)).rejects.toThrow("does not match its hash");
    await muninn.commit(lease, await muninn.draft(lease));
  });

  it("is bound only to the workloads that list its tools, and the exporter holds no Hermes key", () => {
    const workers = render(stack.stack.plan);
    const boundTo = (target, entrypoint) =>
      workers
        .filter(({ config }) =>
          config.services.some(
            (it) => it.service === `pantheon-${target}-local` && it.entrypoint === entrypoint,
          ),
        )
        .map(({ plan }) => plan.name);
    expect(boundTo("transcripts", "Handoff")).toEqual(["heimdall-deputy", "heimdall-muninn"]);
    expect(boundTo("transcripts", "TranscriptDesk")).toEqual(["console"]);
    expect(boundTo("transcripts", "Steward")).toEqual(["console"]);
    expect(boundTo("core", "HermesReader")).toEqual(["transcripts"]);

    const { config, plan, settings } = workers.find((worker) => worker.plan.name === "transcripts");
    expect(config.services.map(({ entrypoint }) => entrypoint).toSorted()).toEqual([
      "AuditIntake",
      "HermesReader",
    ]);
    expect(config).toMatchObject({ routes: [], vpc_services: [], workers_dev: false, preview_urls: false });
    expect([...plan.secrets.keys()]).toEqual([PSEUDONYM_KEY, "PANTHEON_SECRET_FINGERPRINTS"]);
    const held = JSON.stringify([config, settings, [...plan.secrets]]);
    for (const hermesOwn of [HERMES_KEY, hermes.url]) expect(held).not.toContain(hermesOwn);
    const others = JSON.stringify(
      workers.filter((worker) => worker.config !== config).map((worker) => worker.config),
    );
    expect(others).not.toMatch(/TranscriptOutbox|"bucket_name":"pantheon-transcripts/);
  });
});

describe("each window once", () => {
  it("through racing exports and killed runtimes", async () => {
    const ids = Array.from({ length: 12 }, (_, n) => `crash-${n}`);
    const kills = fc.sample(
      fc.record({ atRequest: fc.integer({ min: 13, max: 22 }), delayMs: fc.integer({ min: 0, max: 6 }) }),
      { seed: 20270102, numRuns: 2 },
    );
    const answers = () =>
      status().then(
        () => true,
        () => false,
      );
    for (const [round, { atRequest, delayMs }] of kills.entries()) {
      for (const id of ids) turn(id, `${id} ${round}`);
      let requests = 0;
      let killed = false;
      beforeMessages = () => {
        if (++requests !== atRequest) return;
        setTimeout(() => {
          killRuntime();
          killed = true;
        }, delayMs);
      };
      await pass();
      await Promise.allSettled([pass(), pass()]);
      await until(() => killed);
      await until(answers);
      await Promise.all([pass(), pass()]);
    }

    const reviewed = await exported();
    for (const id of ids) {
      const questions = textsOf(reviewed)
        .flat()
        .filter((text) => text.startsWith(`${id} `));
      expect(questions).toEqual([`${id} 0`, `${id} 1`]);
    }
    expect(reviewed.slice(1).every((entry, n) => follows(entry.manifest, reviewed[n].manifest))).toBe(true);
  });

  it("through a new pseudonym key and an expired lease, while retention takes only what is committed", async () => {
    turn("rotated", "old key");
    const [before] = await exported();
    turn("rotated", "new key");
    stack.stack.plan.deployment.keys.replace(PSEUDONYM_KEY, "f".repeat(64));
    const brief = {
      ...manifest,
      transcripts: { ...manifest.transcripts, lease: "50ms" },
      retention: { transcripts: "50ms" },
    };
    await stack.start({ manifest: brief });
    await pass();
    await pass();
    const stale = await muninn.lease();
    await until(async () => (await status()).lease === null);
    expect((await muninn.commit(stale, await muninn.draft(stale))).code).toBe("conflict");
    await until(async () => (await (await bucket()).list()).objects.length === 1);

    await stack.start({ manifest });
    const reviewed = await muninn.drain();
    expect(textsOf(reviewed)).toEqual([["new key", "re new key"]]);
    expect(reviewed[0].manifest).toEqual(stale.manifest);
    expect(reviewed[0].window.owner_reference).not.toBe(before.window.owner_reference);
  });

  it("through a backup and a restore, which ends the lease", async () => {
    const held = await leaseOf("restored");
    const file = join(stack.dir, "pantheon.backup");
    expect(await pantheon(stack.dir, "backup", file)).toMatchObject({ code: 0 });
    turn("restored", "after the backup");

    const source = stack;
    stack = new Throwaway();
    copyFileSync(join(source.dir, "keys.local.env"), join(stack.dir, "keys.local.env"));
    await stack.start({ manifest, secrets: hermes.secrets });
    await restore(stack.stack.plan.deployment, async () => stack.api, file).finally(() => source.dispose());
    await stack.start();
    await stack.api.post("/api/resume");
    muninn = new ScriptedMuninn(stack.agent("muninn"));

    expect((await muninn.commit(held, await muninn.draft(held))).code).toBe("conflict");
    expect(textsOf(await exported())).toEqual([
      ["restored", "re restored"],
      ["after the backup", "re after the backup"],
    ]);
  });

  it("and a pass over 1,000 unchanged conversations reads none of their messages", async () => {
    for (let n = 0; n < 1000; n++) {
      sessions.create(`many-${n}`, { source: "signal", user_id: OWNER });
      sessions.append(`many-${n}`, { role: "user", content: "hello?" });
    }
    expect((await pass()).fetched).toBe(1000);
    sessions.requests.length = 0;
    expect((await pass()).listed).toBeGreaterThan(1000);
    expect(sessions.requests.map((path) => path.split("?")[0])).toEqual(Array(6).fill("/api/sessions"));
  });

  it("and nothing at all while the capability is off", async () => {
    await stack.start({ capabilities: ["workloads", "knowledge-read", "drafts"] });
    sessions.requests.length = 0;
    await expect(pass()).rejects.toThrow("Transcripts are off");
    expect((await stack.agent("muninn").call("transcripts.lease")).result).toBeUndefined();
    expect(sessions.requests).toEqual([]);
  });
});

it.each([
  [{ transcripts: { sources: ["WebUI"] } }, "never exported unattended"],
  [{ hermes: undefined }, "needs a `hermes` section"],
  [{ workloads: { muninn: { tools: { "transcripts.read": {} } } } }, "Add `private`"],
  [{ transcripts: { schedules: { workload: "ody" } } }, "ody must list transcripts.lease"],
  [{ transcripts: { schedules: { hourly: "hourly" } } }, "five cron fields"],
  [{ transcripts: { schedules: { timezone: "Mars/Olympus" } } }, "time zone"],
  [{ transcripts: { user_ids: { telegram: [12345] } } }, "in quotes"],
])("explains the manifest mistake %j", (change, message) => {
  expect(() => parseManifest(JSON.stringify({ ...manifest, ...change }), "pantheon.yaml", "local")).toThrow(
    message,
  );
});
