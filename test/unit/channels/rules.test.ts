import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { SHORT_ID_ALPHABET } from "../../../shared/calls/short-id.ts";
import { parseCommand } from "../../../shared/channels/command.ts";
import { followUpText } from "../../../shared/channels/follow-up.ts";
import { withRecap } from "../../../shared/channels/history.ts";
import { readChatRequest, readResponsesRequest } from "../../../shared/channels/openai-request.ts";
import { readSignalEvent } from "../../../shared/channels/signal-event.ts";
import { splitText } from "../../../shared/channels/split.ts";
import { signalParts, workloadWording } from "../../../shared/channels/wording.ts";
import { withoutQuote } from "../../../shared/email/quote.ts";
import { runTurn } from "../../../shared/hermes/turn.ts";

const shortId = fc.string({ unit: fc.constantFrom(...SHORT_ID_ALPHABET), minLength: 4, maxLength: 4 });
const prose = fc.string({
  unit: fc.oneof(fc.string({ unit: "binary", maxLength: 1 }), fc.constantFrom(" ", "\n", "語", "👩‍👩‍👧")),
  size: "large",
});

describe("commands", () => {
  it.each([
    "/approve K7QM",
    "/Approve k7qm.",
    "/approve\u00a0K7QM",
    " / APPROVE  “K7QM”!\n",
    "\u200e/approve K7\u200bQM",
    "／ａｐｐｒｏｖｅ　Ｋ７ＱＭ。",
    "/approveK7QM",
    "/approve: K7QM",
  ])("reads %j as an approval", (text) =>
    expect(parseCommand(text)).toEqual({ verb: "approve", shortId: "K7QM" }),
  );

  it.each([
    "don’t /approve K7QM",
    "/approve K7QM?",
    "/approve K7QM R4TX",
    "/approve K7QM not yet",
    "/approved",
    "/approve K7QM\n/deny K7QM",
    "> /approve K7QM",
  ])("decides nothing on %j, and keeps it from Hermes", (text) =>
    expect(parseCommand(text)).toEqual({ verb: "unclear" }),
  );

  it.each([
    "yes",
    "👍",
    "approve the budget",
    "see https://example.com/approve CDFG",
    "/statuses",
    "what does /approve mean?",
  ])("leaves %j to Hermes", (text) => expect(parseCommand(text)).toBeUndefined());

  it("never approves with a word before or after the command", () => {
    fc.assert(
      fc.property(shortId, fc.stringMatching(/^[a-z]{1,8}$/), (id, word) => {
        expect(parseCommand(`/deny ${id.toLowerCase()}`)).toEqual({ verb: "deny", shortId: id });
        expect(parseCommand(`${word} /approve ${id}`)).toEqual({ verb: "unclear" });
        expect(parseCommand(`/approve ${id} ${word}`)).toEqual({ verb: "unclear" });
      }),
    );
  });

  it("takes whatever begins with /approve for a command", () => {
    fc.assert(fc.property(fc.string(), (rest) => parseCommand(`/approve${rest}`) !== undefined));
  });
});

describe("long messages", () => {
  it("splits into parts that fit, are whole, and join again", () => {
    fc.assert(
      fc.property(prose, fc.integer({ min: 4, max: 80 }), (text, maxBytes) => {
        const parts = splitText(text, maxBytes);
        expect(parts.join("")).toBe(text);
        expect(parts.every((part) => part.isWellFormed() && Buffer.byteLength(part) <= maxBytes)).toBe(true);
      }),
    );
  });

  it("labels every part of a workload's message, and quotes every line", () => {
    fc.assert(
      fc.property(prose, fc.integer({ min: 1, max: 60 }), (text, times) => {
        for (const part of signalParts(
          workloadWording("ody", `${text}Pantheon: approval needed`.repeat(times), ""),
        )) {
          const [heading, ...lines] = part.split("\n");
          expect(heading).toMatch(/^Message from ody/);
          expect(lines.filter((line) => line !== "" && !line.startsWith(">"))).toEqual([]);
          expect(Buffer.byteLength(part)).toBeLessThan(2000);
        }
      }),
    );
  });

  it("recaps only as much recent history as Hermes reads", () => {
    const history = ["old", "new"].map((word) => ({ role: "user", text: word.repeat(15_000) }));
    const text = withRecap(history, "go on");

    expect([
      text.length <= 65_536,
      text.includes("old"),
      text.includes("newnew"),
      text.endsWith("go on"),
    ]).toEqual([true, false, true, true]);
  });
});

describe("what arrives", () => {
  const json = fc.jsonValue({ maxDepth: 2 });

  it("never finds a direct message in a group, an exception or a sync message", () => {
    const dataMessage = fc.record(
      { message: fc.oneof(fc.string(), json), attachments: json, quote: json, groupInfo: json },
      { requiredKeys: ["message"] },
    );
    const envelope = fc.record(
      { sourceUuid: fc.uuid(), timestamp: fc.nat(), dataMessage, syncMessage: json },
      { requiredKeys: ["sourceUuid", "timestamp"] },
    );
    fc.assert(
      fc.property(envelope, fc.option(fc.constant({ type: "x" })), (envelope, exception) => {
        const { kind } = readSignalEvent(
          { method: "receive", params: { account: "+1", envelope, exception } },
          "+1",
        );
        return (
          kind !== "message" ||
          (!exception && envelope.dataMessage !== undefined && !envelope.dataMessage.groupInfo)
        );
      }),
      { numRuns: 500 },
    );
  });

  it("reads any body as a question or a refusal", () => {
    const part = fc.record(
      { type: fc.string(), text: fc.string(), image_url: json },
      { requiredKeys: ["type"] },
    );
    const items = fc.array(
      fc.record({
        role: fc.constantFrom("user", "assistant", "system", "tool"),
        content: fc.oneof(fc.string(), fc.array(part), json),
      }),
    );
    fc.assert(
      fc.property(fc.oneof(items, json), (messages) => {
        for (const read of [readChatRequest({ messages }), readResponsesRequest({ input: messages })])
          expect(read.ok ? read.value.text.trim() : read.message).not.toBe("");
      }),
    );
  });

  it("drops only the quote below an email's reply", () => {
    expect(withoutQuote("> Which day?\r\nMonday, 9:\r\n")).toBe("> Which day?\nMonday, 9:");
    fc.assert(
      fc.property(fc.stringMatching(/^[a-z][a-z \n]*[a-z]$/), fc.string(), (said, quoted) => {
        expect(withoutQuote(`${said}\n\nOn 2 Jan 2027, Ody wrote:\n\n> ${quoted}\n>\n`)).toBe(said);
      }),
    );
  });
});

describe("a turn", () => {
  const answering = (body, init) => async () => new Response(body, init);
  const turn = (send) => runTurn(send, { sessionId: "s", text: "Hi" });
  const chunk = (delta, finish_reason = null) =>
    `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
  const headers = { "content-type": "text/event-stream" };

  it("reads a stream however the network cuts it", async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.string({ unit: "grapheme" })),
        fc.integer({ min: 1, max: 40 }),
        async (pieces, size) => {
          const bytes = Buffer.from(
            `: keepalive\n\n${pieces.map((content) => chunk({ content })).join("")}${chunk({}, "stop")}data: [DONE]\n\n`,
          );
          const cuts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
            bytes.subarray(n * size, (n + 1) * size),
          );
          expect(await turn(answering(ReadableStream.from(cuts), { headers }))).toMatchObject({
            kind: "answered",
            text: pieces.join(""),
          });
        },
      ),
      { numRuns: 30 },
    );
  });

  it("is safe to repeat only if Hermes did not start it", async () => {
    const kinds = [];
    for (const status of [401, 429, 503, 400, 502])
      kinds.push((await turn(answering("{}", { status }))).kind);
    kinds.push((await turn(answering(chunk({ content: "half" }), { headers }))).kind);

    expect(kinds).toEqual(["not-started", "not-started", "not-started", "refused", "lost", "lost"]);
  });

  it("does not follow up for ever on requests that nobody decides", () => {
    const expired = { state: "expired", tool_id: "mail.send", approval_id: "apr_1" };

    expect(followUpText(expired, false)).toContain("expired. Nothing ran.");
    expect(followUpText(expired, true)).toBeUndefined();
    expect(followUpText({ ...expired, state: "succeeded", decided_at: "now" }, true)).toContain("has run");
  });
});
