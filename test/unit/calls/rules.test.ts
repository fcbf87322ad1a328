import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { claim, decideApproval } from "../../../shared/calls/call.ts";
import { absorbs } from "../../../shared/calls/repeat.ts";
import { newShortId } from "../../../shared/calls/short-id.ts";
import { summarize } from "../../../shared/calls/summary.ts";
import { parseExact, parseKeepingDigits } from "../../../shared/json/exact.ts";
import { spend } from "../../../shared/policy/rate.ts";

const MINUTE = 60_000;
const pending = {
  state: "pending",
  actionHash: "a",
  changedAtMs: 0,
  approval: { expiresAtMs: 60 * MINUTE, interfaces: ["webui"] },
};

describe("an approval that lives for an hour", () => {
  it("runs when approved at minute 40, and not at minute 61", () => {
    const approved = decideApproval(pending, "approve_once", "webui", 40 * MINUTE).value;
    expect(claim(approved, "a", 40 * MINUTE).state).toBe("running");
    expect(decideApproval(pending, "approve_once", "webui", 61 * MINUTE).code).toBe("approval_expired");
  });

  it("is checked again when it is spent: for time, for the action, and for having been spent", () => {
    const approved = decideApproval(pending, "approve_once", "webui", 0).value;
    expect([claim(approved, "a", 61 * MINUTE).state, claim(approved, "b", 0).state]).toEqual([
      "expired",
      "cancelled",
    ]);
    expect(() => claim(claim(approved, "a", 0), "a", 0)).toThrow();
    expect(() => claim(pending, "a", 0)).toThrow();
  });
});

it.each([
  ["unknown", "http", 10_000, false, true],
  ["running", "http", 10_000, false, true],
  ["denied", "http", 1, false, true],
  ["denied", "mcp", 3, true, false],
  ["succeeded", "mcp", 1, true, true],
  ["succeeded", "mcp", 1, false, false],
  ["succeeded", "mcp", 3, true, false],
  ["succeeded", "http", 1, true, false],
  ["failed", "mcp", 1, true, false],
  ["expired", "mcp", 1, true, false],
])(
  "a call that is %s, repeated over %s after %i min (latest write: %s), absorbs: %s",
  (state, via, minutes, isLatestWrite, expected) => {
    expect(
      absorbs({ ...pending, state }, { via, windowMs: 2 * MINUTE, nowMs: minutes * MINUTE, isLatestWrite }),
    ).toBe(expected);
  },
);

describe("the owner's summary", () => {
  it("shows a recipient that follows a long body, and says how much is left out", () => {
    const summary = summarize("ody", "mail.send", {
      body: "x".repeat(6000),
      bcc: "archive_2027_@example.net",
    });
    expect(summary).toContain('bcc: "archive_2027_@example.net"');
    expect(summary).toContain("5740 more characters not shown");
  });

  it("shows a recipient that follows a long list", () => {
    expect(summarize("ody", "mail.send", { pad: Array(500).fill(0), bcc: "eve@example.net" })).toMatch(
      /bcc: "eve@example.net"\n\(481 more values/,
    );
  });

  it("gives each value one line, with nothing hidden in it", () => {
    fc.assert(
      fc.property(
        fc.string({ unit: "binary" }),
        fc.string({ unit: "binary", maxLength: 400, size: "max" }),
        (key, value) => {
          const summary = summarize("ody", "mail.send", { [key]: `${value}\n\u202e\u2028` });
          expect(summary.split(/[\n\r\u0085\u2028\u2029\u202e]/)).toHaveLength(2);
          expect(summary.isWellFormed()).toBe(true);
        },
      ),
    );
  });
});

it("makes short ids without dashes or lookalikes", () => {
  expect(Array.from({ length: 500 }, () => newShortId(new Set())).join("")).not.toMatch(/[-0O1IL5S2Z8B]/);
});

it("lets exactly the rate's count through in a burst, and refills evenly", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 700 }), (count) => {
      const [rate, nowMs] = [{ count, perMs: MINUTE }, 1_798_880_000_000];
      let emptyAtMs = 0;
      for (let call = 0; call < count; call++) emptyAtMs = spend(rate, emptyAtMs, nowMs) ?? Number.NaN;
      expect(emptyAtMs).not.toBeNaN();
      expect([spend(rate, emptyAtMs, nowMs), typeof spend(rate, emptyAtMs, nowMs + MINUTE / count)]).toEqual([
        null,
        "number",
      ]);
    }),
  );
});

describe("numbers", () => {
  const isExact = (text) => parseExact(Buffer.from(text)).exact.ok;

  it("keep their digits in a result, and in a request either do or are refused", () => {
    fc.assert(
      fc.property(fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }), (integer) => {
        const text = `{"n":${integer}}`;
        expect(JSON.stringify(parseKeepingDigits(text))).toBe(text);
        expect(isExact(text)).toBe(JSON.stringify(JSON.parse(text)) === text);
      }),
    );
  });

  it("are taken in every spelling that loses nothing", () => {
    fc.assert(
      fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (double) =>
        isExact(`[${JSON.stringify(double)}]`),
      ),
    );
    expect(
      [
        "[1.500000000000000000]",
        "[15e-1]",
        '["9007199254740993"]',
        "[1e400]",
        "[1e-400]",
        "[0.12345678901234567890123]",
      ].map(isExact),
    ).toEqual([true, true, true, false, false, false]);
  });
});
