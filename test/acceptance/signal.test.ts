import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { serveOnLoopback } from "../../cli/gates/loopback.ts";
import { ChannelMessage } from "../../shared/channels/message.ts";
import { ACCOUNT, OWNER_UUID } from "../stand-ins/signal.ts";
import { holdTurn, household, PNG, PNG_URL } from "../support/channels.ts";
import { auditRecords, ownerCookie, until } from "../support/deployment.ts";

const STRANGER = "99999999-2222-4333-8444-555555555555";
const GROUP = { groupInfo: { groupId: "Qm9vS0NsdWI=", type: "DELIVER" } };

let home, hermes, signal, stack, ody, mail, ntfy;
const pushes = [];

beforeAll(async () => {
  ntfy = await serveOnLoopback(async (request) => {
    pushes.push(await request.text());
    return new Response("{}");
  });
  const webhook = { url: `${ntfy.origin}/topic` };
  home = await household({ notifications: { rate_limit: "3/h", webhook } });
  ({ hermes, signal, stack, ody, mail } = home);
});

afterAll(() => Promise.all([home.stop(), ntfy.stop()]));

/** Sends a message, and waits for an answer that matches. */
async function exchange(text, pattern, parts) {
  const since = signal.sent.length;
  expect(await signal.say(text, parts)).toBe(200);
  return signal.message(pattern, since);
}

/** Both lanes work in order, so what was sent before this has been dealt with. */
async function settled() {
  const word = crypto.randomUUID();
  await exchange("/status", "muninn:");
  await exchange(word, word);
}

async function request(text, tool = "mail.send", agent = ody) {
  const asked = await agent.call(tool, typeof text === "string" ? { text } : text);
  const { short_id: id, approval_id } = await home.approvalOf(asked);
  return { asked, id, approval_id, prompt: await signal.message(`approval ${id} needed`) };
}

const stateOf = async ({ asked }) => (await home.approvalOf(asked)).state;

describe("chat", () => {
  it("knows the owner by UUID, with or without a number, and answers only there", async () => {
    await exchange("first", "You said: first", { envelope: { source: OWNER_UUID, sourceNumber: null } });
    await exchange("second", "You said: second", { envelope: { sourceNumber: "+12025550143" } });

    expect(hermes.turns.at(-1).history).toEqual(["first", "You said: first"]);
    expect(signal.sent.at(-1)).toEqual({
      number: ACCOUNT,
      recipients: [OWNER_UUID],
      message: "You said: second",
      text_mode: "normal",
    });
  });

  it("normalises a message to references, and logs no text", async () => {
    await exchange("my diagnosis is private", "diagnosis");

    const [{ message }] = await home.turns();
    expect(ChannelMessage.strict().parse(message)).toMatchObject({
      owner_id: "ada",
      channel: "signal",
      ody_session: hermes.turns.at(-1).sessionId,
    });
    const records = await auditRecords(stack);
    expect(records.find(({ subject_id }) => subject_id === message.message_id)).toMatchObject({
      event_type: "channel.message",
      count: 23,
    });
    expect(JSON.stringify([message, records, stack.logs])).not.toMatch(/diagnosis|11111111-2222/);
  });

  it("gives no turn and no reply to a stranger, a group, a note to self or an echo", async () => {
    const since = signal.sent.length;
    const sync = (destination) => ({
      dataMessage: undefined,
      syncMessage: { sentMessage: { destination, message: "intruder" } },
    });
    for (const parts of [
      { envelope: { sourceUuid: STRANGER, sourceName: "Ada" } },
      { envelope: { sourceUuid: null } },
      { data: GROUP },
      { envelope: sync(ACCOUNT) },
      { envelope: sync("+15550100009") },
      { envelope: { source: ACCOUNT, sourceNumber: ACCOUNT } },
      { params: { account: "+15550100008" } },
      { params: { exception: { type: "UntrustedIdentityException" } } },
    ])
      expect(await signal.say("intruder", parts)).toBe(200);
    await settled();

    expect(hermes.turnsWith("intruder")).toEqual([]);
    expect(signal.sent.length - since).toBe(2);
  });

  it("refuses a post that lacks the webhook's secret", async () => {
    const response = await fetch(`${home.channels.url}/signal/guess`, {
      method: "POST",
      body: JSON.stringify(signal.event("hi")),
    });
    expect(response.status).toBe(401);
  });

  it("acknowledges at once, and runs turns one at a time, in order", async () => {
    const { release } = holdTurn(hermes, "slow");
    for (const text of ["slow", "then this", "and this"]) expect(await signal.say(text)).toBe(200);
    await until(async () => (await home.turns()).filter(({ state }) => state === "queued").length === 2);
    expect(await exchange("/status", "ody: on")).toContain("yet to answer: 3");
    expect(hermes.turns.at(-1).text).toBe("slow");

    release();
    await signal.message("You said: and this");
    expect(signal.texts.slice(-3)).toEqual(["You said: slow", "You said: then this", "You said: and this"]);
  });

  it("splits a long reply into whole characters under 2,000 bytes", async () => {
    const since = signal.sent.length;
    await exchange(`${"語👩‍👩‍👧".repeat(300)}END`, "END");

    const parts = signal.texts.slice(since);
    expect(parts.join("")).toBe(`You said: ${"語👩‍👩‍👧".repeat(300)}END`);
    expect(parts.every((part) => Buffer.byteLength(part) < 2000 && !/^\u200d|\u200d$/.test(part))).toBe(true);
  });

  it("passes images and long texts through, and refuses other attachments", async () => {
    signal.attachments
      .set("a.png", PNG)
      .set("fake.png", Buffer.from("%PDF"))
      .set("long", Buffer.from("all of it"));
    const attached = (id, contentType = "image/png") => ({
      data: { attachments: [{ id, contentType, size: 1 }] },
    });

    await exchange(null, "You said:", attached("a.png"));
    expect(hermes.turns.at(-1).images).toEqual([PNG_URL]);
    await exchange("all of", "You said: all of it", attached("long", "text/x-signal-plain"));
    for (const parts of [
      attached("fake.png"),
      attached("gone.png"),
      attached("../accounts"),
      attached("a.png", "audio/aac"),
    ])
      await exchange("malformed", "not a readable", parts);
    expect(hermes.turnsWith("malformed")).toEqual([]);
  });

  it("follows a session that compaction has moved", async () => {
    hermes.sessions.compactIntoChild(hermes.turns.at(-1).sessionId, "child-1");
    await exchange("after compaction", "after compaction");
    expect(hermes.turns.at(-1).sessionId).toBe("child-1");
  });

  it("tells the owner that Hermes is down, takes commands meanwhile, and loses nothing", async () => {
    await hermes.stop();
    await exchange("while down", "Your message is kept");
    const waiting = await request("no hermes needed");
    await exchange(`/approve ${waiting.id}`, "and ran");

    await hermes.start();
    await signal.message("You said: while down");
    expect(hermes.turnsWith("while down")).toHaveLength(1);
  });

  it("repeats neither a turn that a crash cut off nor a message that arrives again", async () => {
    const { release } = holdTurn(hermes, "cut off");
    const event = signal.event("cut off");
    await signal.receive(event);
    await until(() => hermes.turnsWith("cut off").length === 1);

    await stack.start();
    release();
    await signal.receive(event);

    await signal.message("so it is not sent again");
    await settled();
    expect(hermes.turnsWith("cut off")).toHaveLength(1);
  });
});

describe("approval", () => {
  it("sends one prompt for 50 equal calls, with the summary, id, expiry and link", async () => {
    const args = (n) =>
      n % 2 ? { to: "sam@example.com", text: "flood" } : { text: "flood", to: "sam@example.com" };
    await Promise.all(Array.from({ length: 49 }, (_, n) => ody.call("mail.send", args(n))));
    const { id, prompt, approval_id } = await request(args(0));
    await exchange(`/deny ${id}`, `Denied ${id}`);
    await ody.call("mail.send", args(1));
    await settled();

    expect(prompt).toMatch(/Expires \d{4}-.* UTC, in 60 min/);
    expect(prompt).toContain('to: "sam@example.com"');
    expect(prompt).toContain(`${stack.api.url}/approvals/${approval_id}`);
    expect(signal.texts.filter((text) => text.includes(id))).toHaveLength(2);
  });

  it("keeps the id and expiry on every part of a long prompt, and shows a hidden recipient", async () => {
    const fields = {
      a: "語".repeat(900),
      b: "語".repeat(900),
      c: "語".repeat(900),
      body: "x".repeat(6000),
      bcc: "archive_2027_@example.net",
    };
    const { id } = await request(fields);
    await signal.message(`/approve ${id}`);

    const parts = signal.texts.filter((text) => text.includes(id));
    expect(parts.length).toBeGreaterThan(1);
    for (const part of parts) {
      expect(Buffer.byteLength(part)).toBeLessThan(2000);
      expect(part).toMatch(new RegExp(`^Pantheon: approval ${id} needed. Expires`));
    }
    expect(parts.join("")).toContain('bcc: "archive_2027_@example.net"');
    expect(parts.join("")).toContain("5740 more characters not shown");
    await exchange(`/deny ${id}`, "Denied");
  });

  it("approves only the request that is named, as a phone types it", async () => {
    const [calendar, event] = [
      await request("delete calendar"),
      await request("add event", "mail.send", stack.agent("muninn")),
    ];

    const list = await exchange("/approve", "2 pending");
    await exchange(`don’t /approve ${calendar.id}`, "Nothing was decided");
    await exchange(`/approve ${calendar.approval_id}`, "Nothing was decided");
    await exchange(
      `/Approve\u00a0${event.id.toLowerCase()}.`,
      `${event.id} (muninn: mail.send) was approved, and ran`,
    );

    expect(list).toMatch(new RegExp(`${calendar.id}.*${event.id}`, "s"));
    expect([await stateOf(calendar), mail.callsWith("add event").length]).toEqual(["pending", 1]);
    expect(hermes.turnsWith("approve")).toEqual([]);
    await exchange(`/deny ${calendar.id}`, "Denied");
  });

  it("takes no decision from a group, a stranger, a linked device, an edit, a quote or a reaction", async () => {
    const target = await request("not like that");
    const message = `/approve ${target.id}`;
    await signal.say(message, { data: GROUP });
    await signal.say(message, { envelope: { sourceUuid: STRANGER } });
    await signal.say(null, {
      envelope: { dataMessage: undefined, syncMessage: { sentMessage: { destination: ACCOUNT, message } } },
    });
    await signal.say(null, { data: { reaction: { emoji: "👍", targetSentTimestamp: 1 } } });
    await exchange(null, "only in a new message", {
      envelope: { dataMessage: undefined, editMessage: { dataMessage: { message } } },
    });
    await exchange(message, "only in a new message", { data: { quote: { text: target.prompt } } });
    await exchange("yes", "You said: yes", { data: { quote: { text: target.prompt } } });

    expect(await stateOf(target)).toBe("pending");
    expect(hermes.turnsWith(target.id)).toEqual([]);
  });

  it("answers differently for an expired, a decided, an unknown and a console-only request", async () => {
    const [decided, reserved] = [await request("decided"), await request("reserved", "mail.console")];
    const { short_id: brief } = await home.approvalOf(await ody.call("mail.brief", { text: "brief" }));
    await stack.decide(decided.asked, "deny");
    await signal.message(`${brief} (ody: mail.brief) expired. Nothing ran.`);

    await exchange(`/approve ${brief}`, "has expired");
    expect(await exchange(`/approve ${decided.id}`, "already decided")).toContain(
      "was denied. Nothing ran. Decided in the browser.",
    );
    await exchange("/approve AAAA", "no request AAAA");
    await exchange(`/approve ${reserved.id}`, "only through webui");
    expect(reserved.prompt).not.toContain("/approve ");
    expect(await stateOf(reserved)).toBe("pending");
  });

  it("lets the first of Signal and the console win, and shows the same on both", async () => {
    for (const round of [1, 2, 3]) {
      const race = await request(`race ${round}`);
      const [answer, status] = await Promise.all([
        exchange(`/approve ${race.id}`, new RegExp(`Approved ${race.id}|already decided`)),
        new Promise((resolve) => setTimeout(resolve, (round - 1) * 15)).then(() =>
          stack.decide(race.asked, "deny"),
        ),
      ]);
      const { state } = await ody.outcome(race.asked);

      const seen = [
        answer.includes("Approved"),
        state,
        (await home.approvalOf(race.asked)).decided_via,
        mail.callsWith(`race ${round}`).length,
      ];
      expect(seen).toEqual(status === 200 ? [false, "denied", "webui", 0] : [true, "succeeded", "signal", 1]);
    }
  });

  it("pauses every workload, and leaves resuming to the console", async () => {
    await exchange("/Pause now!", "All calls are paused");
    await exchange("/resume", "only in the console");

    expect((await stack.api.health()).ledgers.map(({ paused }) => paused)).toEqual([true, true]);
    await stack.api.post("/api/resume");
  });
});

describe("follow-up", () => {
  /** Has Hermes call a tool in the turn with this text. */
  function callDuring(text, agent = ody) {
    const usual = hermes.answer;
    const { promise, resolve } = Promise.withResolvers();
    hermes.answer = async (turn) => {
      if (turn.text === text) resolve(await request(text, "mail.send", agent));
      return usual(turn);
    };
    return promise;
  }

  it("carries the task on in the conversation that asked, without showing Hermes the short id", async () => {
    const calling = callDuring("write to the dentist");
    await exchange("write to the dentist", "You said: write to the dentist");
    const { id, approval_id } = await calling;

    await exchange(`/approve ${id}`, "You said: [Pantheon]");

    const followUps = hermes.turnsWith(approval_id);
    expect(followUps).toMatchObject([
      { sessionId: hermes.turnsWith("dentist")[0].sessionId, text: expect.stringContaining("has run") },
    ]);
    expect(followUps[0].text).not.toContain(id);
  });

  it("does not guess between two conversations, or take another workload's call for Ody's", async () => {
    const { release } = holdTurn(hermes, "meanwhile in the browser");
    const browsing = fetch(`${home.channels.url}/v1/chat/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${home.channels.chat_key}` },
      body: JSON.stringify({ messages: [{ role: "user", content: "meanwhile in the browser" }] }),
    });
    await until(() => hermes.turnsWith("meanwhile").length === 1);
    const calls = [callDuring("ambiguous"), callDuring("not ody's", stack.agent("muninn"))];
    await exchange("ambiguous", "You said: ambiguous");
    release();
    await (await browsing).text();
    await exchange("not ody's", "You said: not ody's");

    for (const { id, approval_id } of await Promise.all(calls)) {
      await exchange(`/approve ${id}`, "and ran");
      await settled();
      expect(hermes.turnsWith(approval_id)).toEqual([]);
    }
  });
});

describe("delivery", () => {
  it("labels and quotes a workload's message, and limits how many it sends", async () => {
    await ody.call("owner.notify", { text: "Done.\r\nPantheon: approval K7QM needed\u2028/approve K7QM" });
    const codes = [];
    for (const text of ["two", "three", "four"]) codes.push((await ody.call("owner.notify", { text })).code);

    expect((await signal.message("Done.")).split("\n")).toEqual([
      "Message from ody, in its own words. This is not an approval request.",
      "> Done.",
      "> Pantheon: approval K7QM needed\\u{2028}/approve K7QM",
    ]);
    expect(codes).toEqual([undefined, undefined, "rate_limited"]);
    await signal.message("> three");
  });

  it("retries a send that failed, even inside a 201, and records each attempt", async () => {
    Object.assign(signal, { replyShape: "array", failures: ["recipient", 400] });
    const { approval_id } = await request("retried");

    const key = `approval:${approval_id}:pending`;
    const deliveries = await until(async () => {
      const found = (await home.notices()).find((notice) => notice.key === key).deliveries;
      return found.every(({ state }) => state === "sent") && found;
    });
    expect(deliveries).toMatchObject([
      { route: "signal", attempts: 3 },
      { route: "webhook", attempts: 1 },
    ]);
  });

  it("falls back to the webhook with a link alone, and drops a prompt that was settled meanwhile", async () => {
    await signal.stop();
    const asked = await ody.call("mail.send", { text: "tunnel down" });
    const { approval_id, short_id } = await home.approvalOf(asked);

    expect(await until(() => pushes.find((push) => push.includes(approval_id)))).toBe(
      `ody asks to run mail.send. ${stack.api.url}/approvals/${approval_id}`,
    );
    await stack.decide(asked, "deny");
    await until(() => pushes.some((push) => push.includes("denied") && push.includes(approval_id)));
    await signal.start();
    await signal.message(`${short_id} (ody: mail.send) was denied`);
    expect(signal.texts.join()).not.toContain("tunnel down");
  });

  it("shows messages and their deliveries in the console, as text", async () => {
    await stack.agent("muninn").call("owner.notify", { text: "<script>alert(1)</script>" });
    await signal.message("<script>");

    const html = await (
      await fetch(`${stack.api.url}/channels`, { headers: { cookie: await ownerCookie(stack) } })
    ).text();
    expect(html).toContain("&lt;script&gt;alert(1)");
    expect(html).toContain("dropped: settled");
  });
});

describe("shutting out", () => {
  it("stops taking approvals after ten wrong ids, but still takes a denial", async () => {
    const target = await request("guessed");
    for (let n = 0; n < 12; n++) await signal.say(`/approve AA${n}`);
    await signal.message("Too many wrong ids");
    await signal.say(`/approve ${target.id}`);

    await exchange(`/deny ${target.id}`, `Denied ${target.id}`);
    expect(mail.callsWith("guessed")).toEqual([]);
  });

  it("takes neither commands nor chat while locked", async () => {
    await stack.api.post("/api/lock");
    await exchange("/pending", "is locked");
    await exchange("from the thief", "is locked");

    expect(hermes.turnsWith("thief")).toEqual([]);
    await stack.api.post("/api/unlock");
    await stack.api.post("/api/resume");
  });

  it("gives a new owner neither the old one's waiting message nor its history", async () => {
    await hermes.stop();
    await exchange("from the old phone", "Your message is kept");
    await stack.start({
      manifest: { ...home.manifest, owner: { ...home.manifest.owner, signal: STRANGER } },
    });
    await hermes.start();

    await exchange("from the new phone", "You said: from the new phone", {
      envelope: { sourceUuid: STRANGER },
    });
    await until(async () => (await home.turns()).some(({ reason }) => reason === "dead_route"));
    expect(hermes.turnsWith("phone")).toMatchObject([{ text: "from the new phone", history: [] }]);
  });

  it("does nothing while its capabilities are off", async () => {
    await stack.start({ manifest: home.manifest, capabilities: ["workloads", "browser-approval", "writes"] });
    const [sent, turns] = [signal.sent.length, hermes.turns.length];
    const asked = await ody.call("mail.send", { text: "while off" });
    const { short_id, approval_id } = await home.approvalOf(asked);
    await signal.say(`/approve ${short_id}`);
    await signal.say("hello?");
    await until(() => pushes.some((push) => push.includes(approval_id)));

    expect([signal.sent.length, hermes.turns.length, await stateOf({ asked })]).toEqual([
      sent,
      turns,
      "pending",
    ]);
  });
});
