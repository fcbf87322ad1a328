import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { GENESIS, link } from "../../../shared/audit/chain.ts";
import { ExportVerifier, NOTHING_SAVED } from "../../../shared/audit/export-verifier.ts";
import { recordFields } from "../../../shared/audit/record.ts";
import { lokiPush } from "../../../shared/audit/reduced-copy.ts";
import { continuation } from "../../../shared/audit/shipment.ts";
import { publicKeyOf, signatureOf } from "../../../shared/audit/signature.ts";
import { DAY_MS } from "../../../shared/platform/time.ts";

const [KEY, NEXT_KEY, STRANGER] = ["1", "2", "3"].map((digit) => digit.repeat(64));
const TRUST = { ...NOTHING_SAVED, public_keys: [KEY, NEXT_KEY].map(publicKeyOf), retention_ms: DAY_MS };

const event = (stream, extra) =>
  recordFields(stream, "owner", { event_type: "tool.completed", status: "success", ...extra });
const signing = (key = KEY, extra = {}) => ({
  ...event("core/notary", { event_type: "audit.signed", pruned: {}, ...extra }),
  key,
});

/** Links and signs, as core does, and as an administrator who rewrites everything would. */
function chained(events) {
  const heads = {};
  return events.map(({ key, ...fields }) => {
    const { [fields.stream]: head = GENESIS, ...others } = heads;
    if (key) {
      Object.assign(fields, {
        heads: others,
        public_key: publicKeyOf(key),
        sequence: head.sequence + 1,
        previous_hash: head.hash,
      });
      fields.signature = signatureOf(key, fields);
    }
    const linked = link(head, fields);
    heads[fields.stream] = linked.head;
    return linked.line;
  });
}

function check(lines, saved = TRUST, leniency = {}, nowMs = Date.now()) {
  const verifier = new ExportVerifier(saved, leniency);
  for (const line of lines) {
    const problem = verifier.add(line);
    if (problem) return { problem };
  }
  return { problem: verifier.end(nowMs), seen: verifier.seen };
}

const EVENTS = [event("a"), event("b"), event("a"), signing(), event("a"), event("a"), event("b"), signing()];
const LINES = chained(EVENTS);
const SAVED = check(LINES).seen;
const EDITED = EVENTS.with(4, { ...EVENTS[4], status: "failure" });

describe("verification names the first bad record", () => {
  it("of none, in an honest export, however its lines are formatted", () => {
    const resorted = LINES.map((line) =>
      JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(line)).reverse())),
    );

    expect([check(LINES).problem, check(resorted, SAVED).problem]).toEqual([undefined, undefined]);
  });

  it.each([
    ["an edit", LINES.with(2, LINES[2].replace("success", "failure")), "record 2 of a was altered"],
    ["a deletion", LINES.toSpliced(4, 1), "record 3 of a is missing"],
    ["a deleted first record", LINES.slice(1), "record 1 of a is missing"],
    ["a deleted last record", LINES.toSpliced(6, 1), "record 2 of b is missing"],
    ["a deleted stream", LINES.filter((line) => JSON.parse(line).stream !== "b"), "record 1 of b is missing"],
    ["a reordering", LINES.with(4, LINES[5]).with(5, LINES[4]), "record 3 of a is missing or out of order"],
    ["a duplicate", LINES.toSpliced(3, 0, LINES[2]), "record 2 of a is repeated"],
    ["a truncation", LINES.slice(0, -1), "record 3 of a is not followed by a signature"],
    ["a forged addition", chained([...EVENTS, event("a")]), "record 5 of a is not followed by a signature"],
    ["an empty file", [], "it holds no records"],
    [
      "a recomputed stream",
      chained(EDITED).with(7, LINES[7]),
      "record 3 of a, or a later one up to 4, was rewritten",
    ],
    [
      "a chain signed anew by a stranger",
      chained(EDITED.with(7, signing(STRANGER))),
      "signed by an unknown key",
    ],
    [
      "a recomputed signature record",
      chained(
        EDITED.with(7, {
          ...JSON.parse(chained(EDITED)[7]),
          hash: undefined,
          signature: JSON.parse(LINES[7]).signature,
        }),
      ),
      "is false",
    ],
    ["a retired key's return", chained([...EVENTS, signing(NEXT_KEY), signing(KEY)]), "had been retired"],
  ])("after %s, with no saved heads", (_, lines, problem) => {
    expect(check(lines).problem).toContain(problem);
  });

  it.each([
    ["a truncation at a signature", LINES.slice(0, 4), "record 3 of a is missing"],
    ["a full rewrite with the real key", chained(EDITED), "record 4 of a differs from the one seen earlier"],
  ])("after %s, which only saved heads show", (_, lines, problem) => {
    expect(check(lines).problem).toBeUndefined();
    expect(check(lines, SAVED).problem).toContain(problem);
  });

  it("whichever character is changed", () => {
    const text = LINES.join("\n");
    const changes = fc.tuple(
      fc.nat(text.length - 1),
      fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
    );
    fc.assert(
      fc.property(changes, ([at, character]) => {
        fc.pre(text[at] !== character);
        expect(
          check((text.slice(0, at) + character + text.slice(at + 1)).split("\n"), SAVED).problem,
        ).toBeDefined();
      }),
      { numRuns: 300 },
    );
  });
});

it("accepts pruning only once retention has ended", () => {
  const { heads } = JSON.parse(LINES[3]);
  const lines = chained([...EVENTS, signing(KEY, { pruned: heads })]).slice(3);

  expect(check(lines, SAVED).problem).toMatch(/record 1 of a, .* was pruned before its retention ended/);
  expect(check(lines, SAVED, {}, Date.now() + 2 * DAY_MS).problem).toBeUndefined();
});

it("fails for a break that core recorded, until the operator acknowledges it", () => {
  const lines = chained([
    ...EVENTS,
    event("core/notary", { event_type: "audit.chain_broken", problem: "it broke" }),
    signing(),
  ]);

  expect(check(lines, SAVED).problem).toContain("it broke");
  expect(check(lines, check(lines, SAVED, { acknowledged: true }).seen).problem).toBeUndefined();
});

describe("a shipment", () => {
  const lines = chained([event("a"), event("a"), event("a")]);
  const ship = (held, firstSequence, sent) =>
    continuation(JSON.parse(lines[held - 1]), { stream: "a", firstSequence, lines: sent });

  it("that is sent again adds only what is new", () => {
    expect(ship(2, 1, lines).fresh.map(({ line }) => line)).toEqual([lines[2]]);
    expect(ship(3, 1, lines)).toEqual({ fresh: [] });
  });

  it.each([
    ["skips a record", () => ship(1, 3, [lines[2]]), "record 2 of a is missing"],
    ["was edited", () => ship(2, 3, [lines[2].replace("success", "failure")]), "record 3 of a was altered"],
    [
      "comes from a stream that was wound back",
      () => ship(3, 1, chained([event("a")])),
      "record 3 of a was replaced",
    ],
    ["belongs to another stream", () => ship(1, 2, chained([event("b")])), "another stream"],
  ])("that %s is refused", (_, shipped, problem) => {
    expect(shipped().problem).toContain(problem);
  });
});

it("stamps an old record with the time it is sent to Loki, and keeps its own time in the line", () => {
  const record = { ...JSON.parse(LINES[0]), occurred_at: "2020-01-01T00:00:00.000Z", note: "unlisted" };

  const [[stamp, line]] = JSON.parse(lokiPush([record], "key", {}, 1_798_900_000_123)).streams[0].values;

  expect(stamp).toBe("1798900000123000000");
  expect(line).toContain("2020-01-01");
  expect(line).not.toContain("unlisted");
});
