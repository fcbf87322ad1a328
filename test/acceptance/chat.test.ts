import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Agent } from "../../cli/operator/agent.ts";
import { holdTurn, household, PNG_URL, signedUser } from "../support/channels.ts";
import { until } from "../support/deployment.ts";

const SECOND_ADDRESS = "127.0.0.2";

let home, hermes, signal, stack, ody, client, affine;

beforeAll(async () => {
  home = await household({}, { generation: "later", listen: SECOND_ADDRESS });
  ({ hermes, signal, stack, ody } = home);
  client = new OpenAI({ baseURL: `${home.channels.url}/v1`, apiKey: home.channels.chat_key });
  affine = client.withOptions({ apiKey: home.channels.affine_key });
});

afterAll(() => home.stop());

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const inSession = (id) => ({ "x-hermes-session-id": id });

async function say(messages, headers = {}, via = client) {
  const body = { model: "ody", messages: typeof messages === "string" ? [user(messages)] : messages };
  return (await via.chat.completions.create(body, { headers })).choices[0].message.content;
}

describe("browser chat", () => {
  it("streams to the official client", async () => {
    const stream = client.chat.completions.stream({
      model: "ody",
      messages: [{ role: "system", content: "Be brief." }, user("one two three")],
    });
    const deltas = [];
    stream.on("content", (delta) => deltas.push(delta));

    const { choices, usage } = await stream.finalChatCompletion();

    expect(choices).toMatchObject([
      { message: { content: "You said: one two three" }, finish_reason: "stop" },
    ]);
    expect([deltas.join(""), usage.total_tokens, hermes.turns.at(-1).instructions]).toEqual([
      "You said: one two three",
      12,
      "Be brief.",
    ]);
  });

  it("answers what Hermes WebUI probes for, and shows it tool progress while the turn still runs", async () => {
    const { features } = await client.get("/capabilities");
    const { release } = holdTurn(hermes, "from webui");
    const headers = { ...inSession("w1"), "x-hermes-session-key": "webui:w1" };
    const response = await client.chat.completions
      .create({ messages: [user("from webui")], stream: true }, { headers })
      .asResponse();
    let text = "";
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      if (text.includes("event: hermes.tool.progress")) release();
    }

    expect(text).toMatch(/"tool":"memory".*data: \[DONE\]\n\n$/s);
    expect(features).toMatchObject({ chat_completions: true, run_approval_response: false });
    expect((await client.models.list()).data).toMatchObject([{ id: "ody" }]);
    expect(await (await fetch(`${home.channels.url}/health`)).json()).toMatchObject({ status: "ok" });
  });

  it("keeps a named conversation, and never lets the name open another channel's history", async () => {
    await signal.say("a Signal secret");
    await signal.message("a Signal secret");
    const signalSession = hermes.turns.at(-1).sessionId;

    await say("first", inSession(signalSession));
    await say("second", inSession(signalSession));

    expect(hermes.turns.at(-1).sessionId).not.toBe(signalSession);
    expect(hermes.turns.at(-1).history).toEqual(["first", "You said: first"]);
  });

  it("keeps apart two unnamed conversations that open alike", async () => {
    const opening = [user("Hi"), assistant(await say("Hi"))];
    await say("Hi");
    const cats = [...opening, user("cats"), assistant(await say([...opening, user("cats")]))];
    await say([...opening, user("dogs")]);
    expect(hermes.turns.at(-1)).toMatchObject({ text: "dogs", history: ["Hi", "You said: Hi"] });

    await say([...cats, user("more")]);
    expect(hermes.turns.at(-1).history).toEqual(["Hi", "You said: Hi", "cats", "You said: cats"]);
  });

  it("recaps a history that Hermes has not seen, without its commands", async () => {
    await say([
      user("old question"),
      assistant("old answer"),
      user("/pending"),
      assistant("Pantheon: K7QM"),
      user("go on"),
    ]);

    expect(hermes.turns.at(-1).text).toMatch(
      /user: old question\nassistant: old answer\n\[The new message\]\ngo on$/,
    );
  });

  it("runs one turn for one Idempotency-Key, and refuses the key for another message", async () => {
    const headers = { "idempotency-key": "k1" };
    const answers = [
      ...(await Promise.all([say("keyed", headers), say("keyed", headers)])),
      await say("keyed", headers),
    ];

    expect(answers).toEqual(Array(3).fill("You said: keyed"));
    expect(hermes.turnsWith("keyed")).toHaveLength(1);
    await expect(say("other", headers)).rejects.toMatchObject({ status: 409 });
  });

  it("passes an image through, and keeps no copy", async () => {
    await say([
      user([
        { type: "text", text: "look" },
        { type: "image_url", image_url: { url: PNG_URL } },
      ]),
    ]);

    expect(hermes.turns.at(-1).images).toEqual([PNG_URL]);
    const bucket = await stack.stack.miniflare.getR2Bucket("BUCKET", "pantheon-core-local");
    await until(async () => (await bucket.list({ prefix: "attachments/" })).objects.length === 0);
  });

  it.each([
    ["a file", [user([{ type: "file", file: { file_id: "f" } }])], 400, /not a readable/],
    [
      "a broken image",
      [user([{ type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } }])],
      400,
      /not a readable/,
    ],
    [
      "a linked image",
      [user([{ type: "image_url", image_url: { url: "https://example.com/a.png" } }])],
      400,
      /data: URL/,
    ],
    ["no question", [user("a"), assistant("b")], 400, /last message/],
    ["text that Hermes would cut", [user("x".repeat(65_537))], 413, /65536/],
    [
      "a title prompt",
      [user("### Task:\nMake a title\n<chat_history>/approve K7QM</chat_history>")],
      403,
      /task model/,
    ],
  ])("refuses %s before it reaches a history", async (_, messages, status, reason) => {
    const before = hermes.turns.length;
    await expect(say(messages)).rejects.toMatchObject({ status, message: expect.stringMatching(reason) });
    expect(hermes.turns).toHaveLength(before);
  });

  it("refuses a wrong key, a false signature and another user", async () => {
    const statusOf = (...args) => say("intruder", ...args).catch(({ status }) => status);

    expect([
      await statusOf({}, client.withOptions({ apiKey: "guess" })),
      await statusOf({}, affine),
      await statusOf(await signedUser({}, "another-secret-0123456789-0123456789")),
      await statusOf(await signedUser({ exp: 1 })),
      await statusOf(await signedUser({ exp: undefined })),
      await statusOf(await signedUser({ iss: "other" })),
      await statusOf(await signedUser({ email: "sam@example.com" })),
      await statusOf({ "x-openwebui-user-email": "sam@example.com" }),
    ]).toEqual([401, 401, 401, 401, 401, 401, 403, 403]);
    expect(hermes.turnsWith("intruder")).toEqual([]);
  });

  it("reports a failed turn, which the client then does not resend", async () => {
    const usual = hermes.answer;
    hermes.answer = () => Promise.reject(new Error("the model is gone"));

    await expect(say("doomed")).rejects.toMatchObject({ status: 502, code: "outcome_unknown" });
    await expect(
      client.chat.completions.stream({ messages: [user("doomed too")] }).finalChatCompletion(),
    ).rejects.toThrow(/not sent again/);
    expect(hermes.turnsWith("doomed")).toHaveLength(2);
    hermes.answer = usual;
  });

  it("waits quietly while Hermes is at its limit", async () => {
    hermes.refusals = [429];
    expect(await say("patient")).toBe("You said: patient");
  });

  it("keeps a message while Hermes is down, and gives its answer on a retry or with the next one", async () => {
    await hermes.stop();
    for (const [text, headers] of [
      ["sent again", {}],
      ["left alone", inSession("down")],
    ])
      await expect(say(text, headers)).rejects.toMatchObject({
        status: 503,
        message: expect.stringContaining("is kept"),
      });
    await signal.message("Hermes is not answering");
    await hermes.start();

    expect(await say("sent again")).toBe("You said: sent again");
    await until(async () =>
      (await home.turns()).some(({ unseen_answer }) => unseen_answer === "You said: left alone"),
    );
    expect(await say("next", inSession("down"))).toBe("You said: left alone\n\n---\n\nYou said: next");
    expect(await say("and next", inSession("down"))).toBe("You said: and next");
    expect([hermes.turnsWith("sent again").length, hermes.turnsWith("left alone").length]).toEqual([1, 1]);
    expect(signal.texts.join()).not.toContain("left alone");
  });

  it("finishes a turn whose browser has gone", async () => {
    const { release } = holdTurn(hermes, "tab closed");
    const stream = await client.chat.completions.create(
      { messages: [user("tab closed")], stream: true },
      { headers: inSession("gone") },
    );
    stream.controller.abort();
    await until(() => hermes.turnsWith("tab closed").length === 1);
    release();

    expect(await say("back", inSession("gone"))).toMatch(/You said: back$/);
    expect(hermes.turns.at(-1).history).toEqual(["tab closed", "You said: tab closed"]);
  });
});

describe("approval in the browser", () => {
  it("decides under a signed identity, and gives a bare key only the console's link", async () => {
    const asked = await ody.call("mail.send", { text: "from chat" });
    const { short_id } = await home.approvalOf(asked);

    for (const command of [`/approve ${short_id}`, "/pending"]) {
      const answer = await say(command, { "x-openwebui-user-email": "ada@example.com" });
      expect(answer).toContain(stack.api.url);
      expect(answer).not.toContain(short_id);
    }
    expect((await home.approvalOf(asked)).state).toBe("pending");

    expect(await say(`/approve ${short_id}`, await signedUser())).toContain(`Approved ${short_id}`);
    expect((await ody.outcome(asked)).state).toBe("succeeded");
    expect(hermes.turnsWith(short_id)).toEqual([]);
  });

  it("takes a pantheon.approval-decision.v1 under that identity alone", async () => {
    const { approval } = await ody.call("mail.send", { text: "posted" });
    const decision = {
      schema: "pantheon.approval-decision.v1",
      approval_id: approval.approval_id,
      decision: "deny",
      owner_id: "ada",
    };
    const post = (headers, changes) =>
      client
        .post(`/approvals/${approval.approval_id}/decision`, { body: { ...decision, ...changes }, headers })
        .catch(({ status }) => status);
    const signed = await signedUser();

    expect([await post({}), await post(signed, { owner_id: "sam" })]).toEqual([403, 400]);
    await expect(client.get("/approvals")).rejects.toMatchObject({ status: 403 });
    expect((await client.get("/approvals", { headers: signed })).approvals[0].state).toBe("pending");
    expect(await post(signed)).toMatchObject({ state: "denied", decided_via: "webui" });
    expect(await post(signed, { decision: "approve_once" })).toBe(409);
  });

  it("shows a follow-up's answer with the next message, and nowhere else", async () => {
    const usual = hermes.answer;
    let asked;
    hermes.answer = async (turn) => {
      if (turn.text === "book it") asked = await ody.call("mail.send", { text: "booking" });
      return turn.text.startsWith("[Pantheon]") ? "It is booked." : usual(turn);
    };
    await say("book it", inSession("task"));
    await stack.decide(asked, "approve_once");
    await until(async () => (await home.turns())[0].unseen_answer);

    expect(await say("well?", inSession("task"))).toBe("It is booked.\n\n---\n\nYou said: well?");
    expect(signal.texts.join()).not.toContain("booked");
  });

  it("is shut while locked", async () => {
    await stack.api.post("/api/lock");
    expect(await say("/pending", await signedUser())).toContain("is locked");
    await expect(client.get("/approvals", { headers: await signedUser() })).rejects.toMatchObject({
      status: 403,
    });
    await expect(say("hello")).rejects.toMatchObject({ status: 403 });
    await stack.api.post("/api/unlock");
    await stack.api.post("/api/resume");
  });
});

describe("AFFiNE AI", () => {
  it("answers /v1/responses, whole and streamed, in a session of its own", async () => {
    const first = await affine.responses.create({
      model: "ody",
      input: "summarise",
      instructions: "You are in a document.",
    });
    const input = [
      user("summarise"),
      assistant([{ type: "output_text", text: first.output_text }]),
      user([
        { type: "input_text", text: "shorter" },
        { type: "input_image", image_url: PNG_URL },
      ]),
    ];
    const second = await affine.responses.stream({ model: "ody", input }).finalResponse();

    expect([first.output_text, second.output[0].content[0].text]).toEqual([
      "You said: summarise",
      "You said: shorter",
    ]);
    expect(hermes.turns.at(-1)).toMatchObject({
      sessionId: expect.stringMatching(/^pantheon-affine-/),
      history: ["summarise", "You said: summarise"],
      images: [PNG_URL],
    });
  });

  it("takes neither the chat key nor a command", async () => {
    await expect(client.responses.create({ input: "hello" })).rejects.toMatchObject({ status: 401 });
    expect(
      (await affine.responses.create({ input: "/pause" }, { headers: await signedUser() })).output_text,
    ).toContain("Use the console");
  });
});

describe("the second address", () => {
  const exposed = (url) => url.replace("127.0.0.1", SECOND_ADDRESS);

  it("serves chat and Signal's webhook, takes only signed workloads, and has no console", async () => {
    const url = exposed(ody.credential.url);
    const credential = await stack.api.post("/api/keys", { workload: "ody", kind: "signing" });
    signal.webhook = exposed(signal.webhook);
    await signal.say("from a container");

    await signal.message("You said: from a container");
    expect(await say("hello", {}, client.withOptions({ baseURL: exposed(client.baseURL) }))).toBe(
      "You said: hello",
    );
    expect(
      (await new Agent({ ...ody.credential, url }).call("owner.notify", { text: "by token" })).status,
    ).toBe(401);
    expect((await new Agent({ ...credential, url }).call("owner.notify", { text: "signed" })).status).toBe(
      200,
    );
    await expect(fetch(exposed(stack.api.url))).rejects.toThrow();
  });
});

it("gates AFFiNE AI and browser chat apart", async () => {
  await stack.start({ capabilities: ["channel-chat"] });

  await expect(affine.responses.create({ input: "hello" })).rejects.toMatchObject({ status: 403 });
  expect(await say("still on")).toBe("You said: still on");
});
