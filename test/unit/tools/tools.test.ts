import { runInDurableObject } from "cloudflare:test";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { callOf, dialectOf, programFor } from "../../../shared/executor/dialect.ts";
import { executorOutcome } from "../../../shared/executor/outcome.ts";
import { readReply } from "../../../shared/mcp/exchange.ts";
import { headerValue } from "../../../shared/mcp/headers.ts";
import { judgeOf } from "../../../shared/policy/judge.ts";
import { argumentCheck } from "../../../shared/tools/arguments.ts";
import { definitionOf, MAX_DEFINITION_BYTES } from "../../../shared/tools/definition.ts";
import { Scrubber } from "../../../shared/tools/scrub.ts";
import { freshLedger } from "../ledger.ts";

const anyText = fc.string({
  unit: fc.oneof(
    fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
    fc.constantFrom(...'`"\\\n\u2028]);'),
  ),
});

describe("Executor", () => {
  it("gets any address and arguments as two string literals on one line, and so never as code", () => {
    const shape = /^return await tools\[("(?:[^"\\`\n]|\\.)*")\]\(JSON\.parse\(("(?:[^"\\`\n]|\\.)*")\)\);$/;
    fc.assert(
      fc.property(anyText, fc.dictionary(anyText, anyText), (address, args) => {
        const [, path, json] = shape.exec(programFor(address, args));
        expect([JSON.parse(path), JSON.parse(json)]).toEqual([address, JSON.stringify(args)]);
      }),
    );
  });

  it.each([
    [["execute", "resume"], "program"],
    [["integrations", "search", "invoke", "skills"], "passthrough"],
    [["skills", "search", "describe", "call", "execute", "resume"], "upstream_version_unsupported"],
    [["execute"], "upstream_version_unsupported"],
  ])("that lists %j speaks %s", (tools, expected) => {
    const dialect = dialectOf(tools);
    expect(dialect.value ?? dialect.code).toBe(expected);
  });

  it("is not sent a key that passthrough would drop", () => {
    expect(callOf("passthrough", "a", JSON.parse('{"x":{"__proto__":1}}')).message).toContain("__proto__");
    expect(callOf("passthrough", "a", { x: '{"__proto__":1}' }).ok).toBe(true);
  });

  it.each([
    [{ ok: false, error: { code: "upstream_http_error", status: 504 } }, "lost"],
    [{ ok: false, error: { code: "upstream_http_error", status: 422, message: "No" } }, "answered"],
    [{ ok: false, error: { code: "something_new" } }, "lost"],
    [{ ok: true, data: [1] }, "answered"],
    [null, "lost"],
  ])("reporting %j means %s", (result, kind) => {
    expect(executorOutcome("program", { structuredContent: { status: "completed", result } }).kind).toBe(
      kind,
    );
  });
});

describe("a rule", () => {
  const verdictOf = async (when, args, schema = {}) => {
    const judge = await judgeOf({ decision: "allow", rules: [{ when, decision: "ask" }] }, schema);
    const verdict = judge.ok ? judge.value(args) : judge;
    return verdict.value?.decision ?? verdict.reason;
  };

  it.each([
    ["args.n > 3", { n: 3.5 }, "ask"],
    ["args.n in [1, 2]", { n: 2 }, "ask"],
    ["args.n > 3", { n: "4" }, "deny"],
    ["args.n", { n: 1 }, "deny"],
    ["args.n > 3", {}, "deny"],
    ["has(args.n) && args.n > 3", {}, "allow"],
    ["has(args.bcc)", { bcc: null }, "ask"],
    ['"bcc" in args', { bcc: null }, "ask"],
    ["has(args.constructor)", {}, "allow"],
    ['args.to.exists(t, t.lowerAscii().endsWith(".net"))', { to: ["a.org", "B.NET"] }, "ask"],
    ['args.to != "sam"', { to: { $typeName: "google.protobuf.StringValue", value: "sam" } }, "ask"],
    ['args.mail.to != "sam"', { mail: { to: "sam", TO: "eve" } }, "reserved_argument"],
    ['args.all.exists(m, m.to != "sam")', { all: [{ to: "sam", TO: "eve" }] }, "reserved_argument"],
    ['args.s.matches("^(a+)+$")', { s: `${"a".repeat(5000)}!` }, "allow"],
  ])("%s, on case %#", async (when, args, expected) => {
    expect(await verdictOf(when, args)).toBe(expected);
  });

  it("is held against closed schemas at any depth, through references", async () => {
    const schema = {
      properties: { mail: { $ref: "#/$defs/mail" } },
      $defs: { mail: { properties: { to: {} }, additionalProperties: false } },
    };
    expect(await verdictOf("has(args.mail.too)", {}, schema)).toBe("entry_does_not_fit");
    expect(await verdictOf("has(args.other)", {}, schema)).toBe("allow");
  });
});

it("checks an ordinary pattern, and fails closed on a schema that it cannot evaluate", () => {
  const check = argumentCheck({
    properties: { pattern: { pattern: "^(ab)+[+*]$" }, far: { $ref: "https://example.com/x" } },
  });
  expect([{ pattern: "abab+" }, { pattern: "ba" }, { far: 1 }].map((args) => check(args).reason)).toEqual([
    undefined,
    "invalid_arguments",
    "unusable_schema",
  ]);
});

it("takes no definition beyond the limits on size and nesting", () => {
  const deep = JSON.parse(`${'{"not":'.repeat(200)}{}${"}".repeat(200)}`);
  expect(definitionOf("t", { inputSchema: deep })).toBeUndefined();
  expect(definitionOf("t", { description: "x".repeat(MAX_DEFINITION_BYTES) })).toBeUndefined();
  expect(definitionOf("t", { description: "\ud800" })).toEqual({
    name: "t",
    description: "\ufffd",
    inputSchema: { type: "object" },
  });
});

it("finds any secret in any surroundings, in each encoding, and leaves other text alone", () => {
  const secrets = fc.string({ minLength: 8 }).map((text) => `k${text}k`);
  fc.assert(
    fc.property(secrets, fc.string(), fc.string(), (secret, before, after) => {
      const scrubber = new Scrubber([secret]);
      const text = before + secret + after;
      const clean = (value) => scrubber.json(JSON.stringify([value]))[0];
      expect(clean(text)).not.toContain(secret);
      expect(clean(JSON.stringify(text))).toContain("[secret]");
      expect(clean(encodeURIComponent(text))).toContain("[secret]");
      expect(Buffer.from(clean(btoa(text)), "base64").toString()).not.toContain(secret);
      expect(scrubber.json('["语 is not in it"]')).toBeUndefined();
    }),
  );
});

it("finds a secret that could be an ordinary word only in its header", () => {
  expect(new Scrubber(["test"]).text("A test sent Bearer test.")).toBe("A test sent [secret].");
});

it("puts any text in a header so that it arrives unchanged", () => {
  fc.assert(
    fc.property(anyText, (text) => {
      const sent = new Headers({ value: headerValue(text) }).get("value");
      const encoded = /^=\?base64\?(.*)\?=$/.exec(sent)?.[1];
      expect(encoded === undefined ? sent : Buffer.from(encoded, "base64").toString()).toBe(text);
    }),
  );
});

it("reads the same reply from an event stream however it is cut", async () => {
  await fc.assert(
    fc.asyncProperty(
      anyText,
      fc.constantFrom("\n", "\r\n"),
      fc.integer({ min: 1, max: 40 }),
      async (text, end, size) => {
        const event = (id) => `data: ${JSON.stringify({ id, result: { text } })}${end}${end}`;
        const bytes = Buffer.from(`: hello${end}${event("other")}${event("ours")}`);
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
          bytes.subarray(n * size, (n + 1) * size),
        );
        const response = new Response(ReadableStream.from(chunks), {
          headers: { "content-type": "text/event-stream" },
        });
        expect(await readReply(response, "ours", () => {})).toEqual({ id: "ours", result: { text } });
      },
    ),
  );
});

it("runs no statement on the pins for an allowed read, once its tool is known", async () => {
  const { stub, send, effects } = await freshLedger({ risk: "read" });
  await send({ n: 1 });
  await send({ n: 2 });
  await runInDurableObject(stub(), (_, state) => state.storage.sql.exec("DROP TABLE pins"));
  await send({ n: 3 });
  expect(effects).toHaveLength(3);
});
