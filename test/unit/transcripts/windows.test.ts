import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { sha256 } from "../../../shared/crypto/hash.ts";
import { nextRunMs } from "../../../shared/platform/cron.ts";
import { EMPTY_CHAIN, follows, nextManifest } from "../../../shared/transcripts/chain.ts";
import { commit, FIRST_HANDOFF, MAX_LEASE_TERMS, takeLease } from "../../../shared/transcripts/handoff.ts";
import { readMessages } from "../../../shared/transcripts/hermes-sessions.ts";
import { bySession, identify } from "../../../shared/transcripts/identity.ts";
import { ABANDONED_AFTER_MS, qualifiesAtMs, windowsOf } from "../../../shared/transcripts/qualify.ts";
import { rowsOf } from "../../../shared/transcripts/rows.ts";
import { watch } from "../../../shared/transcripts/schedule.ts";
import { remember, unreadOf } from "../../../shared/transcripts/unread.ts";
import { HermesSessions } from "../../stand-ins/hermes-sessions.ts";

const SEED = 20270102;

/** One conversation in Hermes, and a reader that takes all its whole turns at each `read`. */
function conversation(generation) {
  const hermes = new HermesSessions(generation);
  let now = 1_800_000_000;
  hermes.clock = () => now;
  let known = [];
  const send = (path) => hermes.routes.request(path);
  return {
    hermes,
    send,
    turn(question, answer = `re ${question}`) {
      now += 60;
      hermes.append("s", { role: "user", content: question });
      now += 5;
      hermes.append("s", { role: "assistant", content: answer });
      now += 5;
    },
    async read() {
      const { value } = await readMessages(send, {
        sessionId: "s",
        offset: 0,
        backToId: known.at(-1)?.id ?? -1,
      });
      const taken = windowsOf(unreadOf(value, known, ({ role, text }) => sha256(role + text))).flat();
      known = remember(known, taken);
      return taken.flatMap(({ text, gapBefore }) => (gapBefore ? ["GAP", text] : [text]));
    },
  };
}

const compaction = fc.record({
  child: fc.boolean(),
  keepFirst: fc.constantFrom(0, 2),
  keep: fc.constantFrom(2, 4, 6),
  merged: fc.boolean(),
});

describe.each(["0.19", "later"])("successive windows on Hermes %s", (generation) => {
  it("have no overlap, and no gap that is not recorded, under random turns, compactions and passes", async () => {
    const steps = fc.array(
      fc.oneof(fc.constant("turn"), fc.constant("turn"), fc.constant("read"), compaction),
      { maxLength: 40, size: "max" },
    );
    await fc.assert(
      fc.asyncProperty(steps, fc.boolean(), async (script, restamped) => {
        const { hermes, turn, read } = conversation(generation);
        const said = [];
        const got = [];
        for (const [n, step] of ["turn", ...script, "turn", "read"].entries()) {
          if (step === "turn") {
            turn(`q${n}`);
            said.push(`q${n}`, `re q${n}`);
          } else if (step === "read") {
            got.push(...(await read()));
          } else if (hermes.history("s").length > step.keepFirst + step.keep + 1) {
            if (step.child) hermes.compactIntoChild("s", `child-${n}`, { ...step, restamped });
            else hermes.compactInPlace("s", { ...step, restamped });
          }
        }

        if (generation === "later") expect(got).toEqual(said);
        let expected = 0;
        for (const [index, text] of got.entries()) {
          if (text === "GAP") continue;
          if (got[index - 1] === "GAP") expect(said.indexOf(text)).toBeGreaterThanOrEqual(expected);
          else expect(said.indexOf(text)).toBe(expected);
          expected = said.indexOf(text) + 1;
        }
        expect(expected).toBe(said.length);
      }),
      { seed: SEED, numRuns: 200 },
    );
  });

  it.each([false, true])(
    "keep the same words said again, also across a compaction (restamped: %s)",
    async (restamped) => {
      const { hermes, turn, read } = conversation(generation);
      for (const question of ["a", "b", "status?"]) turn(question);
      await read();
      turn("status?");
      expect(await read()).toEqual(["status?", "re status?"]);

      turn("c");
      await read();
      hermes.compactInPlace("s", { keep: 4, restamped });
      turn("status?");
      turn("c");
      expect(await read()).toEqual(["status?", "re status?", "c", "re c"]);
    },
  );

  it("go on after Hermes rewrites a conversation without a summary, as /retry does", async () => {
    const { hermes, turn, read } = conversation(generation);
    for (const question of ["a", "b"]) turn(question);
    await read();
    hermes.create("s");
    turn("a");
    turn("c");
    expect(await read()).toEqual(["c", "re c"]);
  });

  it("reach past 500 messages, and then read only the newest page", async () => {
    const { hermes, turn, read } = conversation(generation);
    for (let n = 0; n < 620; n++) turn(`q${n}`);
    const all = await read();
    expect([all.length, all[0], all.at(-1)]).toEqual([1240, "q0", "re q619"]);

    hermes.requests.length = 0;
    turn("last");
    expect(await read()).toEqual(["last", "re last"]);
    expect(hermes.requests).toHaveLength(1);
  });
});

it("records a gap where 0.19 has hidden unread turns, and none where it has not", async () => {
  const { hermes, turn, read } = conversation("0.19");
  for (const question of ["a", "b"]) turn(question);
  await read();
  turn("c");
  hermes.compactInPlace("s", { keep: 4 });
  expect(await read()).toEqual(["c", "re c"]);

  for (const question of ["hidden", "e"]) turn(question);
  hermes.compactInPlace("s", { keep: 2 });
  expect(await read()).toEqual(["GAP", "e", "re e"]);
});

it("loses no message to one that arrives between two pages", async () => {
  const { turn, send } = conversation("later");
  for (let n = 0; n < 300; n++) turn(`q${n}`);
  const busy = async (path) => {
    const response = await send(path);
    turn("meanwhile");
    return response;
  };
  const { value } = await readMessages(busy, { sessionId: "s", offset: 0, backToId: -1 });
  expect(value.rows.map(({ id }) => id)).toEqual(Array.from({ length: 600 }, (_, n) => n + 1));
});

describe("what is kept of a message", () => {
  const kept = (message) =>
    rowsOf({ id: 1, timestamp: 1, ...message }).map((row) =>
      row.malformed ? "MALFORMED" : (row.text ?? row.kind),
    );

  it.each([
    [{ role: "system", content: "You are Ody." }, []],
    [{ role: "user", content: "[Pantheon] Your call of mail.send expired." }, []],
    [{ role: "session_meta", content: "x" }, []],
    [{ role: "tool", content: "result text" }, ["result"]],
    [{ role: "assistant", content: "Let me look.", tool_calls: [{ name: "a", arguments: "{}" }] }, ["calls"]],
    [
      { role: "assistant", content: "<think>hm</think>Here. MEDIA:/home/ada/a.png", reasoning: "hm" },
      ["Here."],
    ],
    [
      {
        role: "user",
        content: "[The user sent a document: 'a.pdf'. It is saved at: /home/ada/a.pdf]\n\nRead it",
      },
      ["Read it"],
    ],
    [
      {
        role: "user",
        content: [
          { type: "text", text: "See" },
          { type: "image_url", image_url: { url: "data:x" } },
        ],
      },
      ["See"],
    ],
    [{ role: "user", content: [{ type: "image_url" }] }, ["[attachment]"]],
    [{ role: "assistant", content: "[CONTEXT SUMMARY]: earlier" }, ["summary"]],
    [
      {
        role: "user",
        content: "[CONTEXT COMPACTION] x\n--- END OF CONTEXT SUMMARY — respond below ---\nAnd now?",
      },
      ["summary", "And now?"],
    ],
    [{ role: "user", content: { text: "an object" } }, ["MALFORMED"]],
    [{ role: "user", content: "half \ud83d" }, ["MALFORMED"]],
    [{ role: "user", content: "undated", timestamp: "today" }, ["MALFORMED"]],
  ])("%j", (message, expected) => expect(kept(message)).toEqual(expected));

  it("is never an exception, and never text of a tool or the system", () => {
    const message = fc.record({
      id: fc.integer(),
      role: fc.oneof(fc.constantFrom("user", "assistant", "tool", "system"), fc.jsonValue()),
      content: fc.jsonValue(),
      timestamp: fc.oneof(fc.double(), fc.jsonValue()),
      tool_calls: fc.jsonValue(),
      finish_reason: fc.oneof(fc.jsonValue(), fc.constant({ toString: 1 })),
    });
    fc.assert(
      fc.property(message, (input) => {
        for (const row of rowsOf(input)) {
          expect(new Date(row.at * 1000).getTime()).not.toBeNaN();
          if (input.role === "tool" || input.role === "system") expect(row.text).toBeUndefined();
        }
      }),
      { seed: SEED, numRuns: 1000 },
    );
  });
});

describe("qualification", () => {
  const rows = (...messages) => messages.flatMap((message, id) => rowsOf({ id, timestamp: 100, ...message }));
  const [user, answer] = [
    { role: "user", content: "q" },
    { role: "assistant", content: "a" },
  ];
  const call = { role: "assistant", tool_calls: [{ id: "1" }] };
  const at = (messages, native = true) =>
    qualifiesAtMs(rows(...messages), { atMs: 200_000 }, { quietPeriodMs: 1000, native });

  it("counts the quiet period from the last message, or from seeing it if Hermes' clock is ahead", () => {
    expect(at([user, call, { role: "tool" }, answer])).toBe(101_000);
    expect(at([user, { ...answer, timestamp: 9e9 }])).toBe(201_000);
  });

  it("waits for a pending tool call, until a new turn or a day shows that it died", () => {
    expect(at([user, answer, user, call])).toBe(200_000 + ABANDONED_AFTER_MS);
    expect(at([user, call, answer])).toBe(200_000 + ABANDONED_AFTER_MS);
    expect(at([user, call, user, answer])).toBe(101_000);
  });

  it("waits in a native conversation until an announced approval has expired", () => {
    const refusal = JSON.stringify({
      code: "approval_required",
      approval: { expires_at: new Date(3_600_000).toISOString() },
    });
    const messages = [user, call, { role: "tool", content: JSON.stringify({ result: refusal }) }, answer];
    expect([at(messages), at(messages, false)]).toEqual([3_600_000, 101_000]);
  });

  it("makes windows of whole turns, each with a question and an answer", () => {
    expect(windowsOf(rows(user))).toEqual([]);
    expect(windowsOf(rows(answer))).toEqual([]);
    const turns = rows(...Array(60).fill([user, answer]).flat(), user);
    expect(windowsOf(turns).map(({ length }) => length)).toEqual([100, 20]);
  });
});

describe("identity", () => {
  const uuid = "11111111-2222-4333-8444-55555555555a";
  const entry = {
    session_id: "s",
    effective_session_id: "s",
    channel: "signal",
    owner_id: "ada",
    busy: false,
  };
  function verdict(session, entries = [], { byHand = false, groups = [] } = {}) {
    const allowlist = { sources: ["signal"], userIds: { signal: [uuid] }, groups };
    const identity = identify({ id: "s", source: "api_server", ...session }, bySession(entries), {
      allowlist,
      ownerId: "ada",
      byHand,
    });
    return identity.ambiguous ? "ambiguous" : (identity.sourceClass ?? identity);
  }

  it.each([
    ["our own conversation", {}, [entry], {}, "signal"],
    ["its child", { id: "child", _lineage_root_id: "s" }, [entry], {}, "signal"],
    ["a session that two channels claim", {}, [entry, { ...entry, channel: "email" }], {}, "ambiguous"],
    ["a WebUI conversation", {}, [{ ...entry, channel: "webui" }], {}, "not_allowed"],
    ["the same, named by hand", {}, [{ ...entry, channel: "webui" }], { byHand: true }, "canary"],
    ["an API session that is not ours", {}, [], {}, "not_allowed"],
    ["the owner's native session", { source: "signal", user_id: uuid.toUpperCase() }, [], {}, "signal"],
    ["one that may be a group", { source: "signal", user_id: uuid }, [], { groups: ["signal"] }, "ambiguous"],
    ["one with no user", { source: "signal", user_id: null }, [], {}, "ambiguous"],
    [
      "one with a number that may be the owner's",
      { source: "signal", user_id: "+15550100001" },
      [],
      {},
      "ambiguous",
    ],
    [
      "someone else's, even by hand",
      { source: "signal", user_id: crypto.randomUUID() },
      [],
      { byHand: true },
      "not_owner",
    ],
  ])("%s", (_, session, entries, options, expected) =>
    expect(verdict(session, entries, options)).toBe(expected),
  );
});

describe("the chain and the checkpoint", () => {
  const LENGTH_MS = 100;
  const object = (n) => ({
    object_hash: sha256(`${n}`),
    source_class: "signal",
    owner_reference: "o",
    session_reference: "s",
    source_revision: "r",
  });
  const workload = fc.constantFrom("muninn", "muninn", "muninn", "other");
  const back = fc.constantFrom(0, 0, 0, 1, 2);
  const step = fc.oneof(
    fc.record({ do: fc.constant("publish") }),
    fc.record({ do: fc.constant("wait"), ms: fc.constantFrom(1, 60, 100) }),
    fc.record({ do: fc.constantFrom("lease", "renew", "lease again"), workload, back }),
    fc.record({ do: fc.constant("commit"), workload, back, skip: fc.constantFrom(0, 0, 0, 0, 1, -1) }),
  );

  it("never skips, rewinds or commits twice under random leases, crashes and retries", () => {
    let commits = 0;
    fc.assert(
      fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
        const chain = [];
        /** Every lease ever granted. A holder that crashed comes back with an old one. */
        const grants = [];
        let state = FIRST_HANDOFF;
        let nowMs = 0;
        for (const [n, action] of steps.entries()) {
          const done = state.checkpoint.committed_sequence;
          const moment = { workload: action.workload, nowMs, next: chain[done] };
          const grant = grants.at(-1 - action.back);
          const holder = grants.find((other) => nowMs < other.expiresAtMs && !other.spent);
          const holds = grant !== undefined && grant === holder && grant.workload === action.workload;

          if (action.do === "publish") chain.push(nextManifest(chain.at(-1) ?? EMPTY_CHAIN, [object(n)]));
          if (action.do === "wait") nowMs += action.ms;
          if (action.do === "lease" || action.do === "lease again") {
            const callId = action.do === "lease" ? `call ${n}` : (grant?.callId ?? `call ${n}`);
            const taken = takeLease(state, { callId }, moment, {
              reference: `lease ${n}`,
              lengthMs: LENGTH_MS,
            });
            expect(taken.ok).toBe(
              !holder || (holder.callId === callId && holder.workload === action.workload),
            );
            if (taken.ok) state = taken.value;
            if (!holder && chain[done]) grants.push({ ...state.lease, manifest: chain[done] });
          }
          if (action.do === "renew" && grant) {
            const taken = takeLease(state, { callId: "", lease_reference: grant.reference }, moment, {
              lengthMs: LENGTH_MS,
            });
            expect(taken.ok).toBe(holds);
            if (!taken.ok) continue;
            state = taken.value;
            grant.expiresAtMs = state.lease.expiresAtMs;
            expect(grant.expiresAtMs - grant.grantedAtMs).toBeLessThanOrEqual(MAX_LEASE_TERMS * LENGTH_MS);
          }
          if (action.do === "commit" && grant) {
            const sequence = grant.manifest.sequence + action.skip;
            const { manifest_hash } = chain[sequence - 1] ?? grant.manifest;
            const committed = commit(
              state,
              { lease_reference: grant.reference, sequence, manifest_hash },
              moment,
            );
            const wins = holds && action.skip === 0;
            const repeats = grant.spent === true && action.skip === 0 && sequence === done;
            expect(committed.ok || committed.code).toBe(wins || repeats || "conflict");
            if (committed.ok) state = committed.value;
            expect(state.checkpoint.committed_sequence).toBe(wins ? done + 1 : done);
            grant.spent ||= wins;
            commits += Number(wins);
          }
        }
        const head = chain[state.checkpoint.committed_sequence - 1] ?? EMPTY_CHAIN;
        expect(state.checkpoint.committed_manifest_hash).toBe(head.manifest_hash);
        expect(chain.every((manifest, n) => follows(manifest, chain[n - 1] ?? EMPTY_CHAIN))).toBe(true);
      }),
      { seed: SEED, numRuns: 500 },
    );
    expect(commits).toBeGreaterThan(200);
  });

  it("ends a lease however often it is renewed", () => {
    const next = nextManifest(EMPTY_CHAIN, [object(1)]);
    const terms = { reference: "lease", lengthMs: LENGTH_MS };
    let taken = takeLease(FIRST_HANDOFF, { callId: "1" }, { workload: "muninn", nowMs: 0, next }, terms);
    let nowMs = 0;
    while (taken.ok && nowMs < 10_000) {
      nowMs += 50;
      taken = takeLease(
        taken.value,
        { callId: "2", lease_reference: "lease" },
        { workload: "muninn", nowMs, next },
        terms,
      );
    }
    expect([nowMs, taken.reason]).toEqual([MAX_LEASE_TERMS * LENGTH_MS, "stale_lease"]);
  });

  it("leases no manifest that was altered", () => {
    const next = { ...nextManifest(EMPTY_CHAIN, [object(1)]), objects: [object(2)] };
    expect(takeLease(FIRST_HANDOFF, { callId: "1" }, { workload: "muninn", nowMs: 0, next }, {}).reason).toBe(
      "chain_broken",
    );
  });
});

describe("schedules", () => {
  it("follow the owner's time zone", () => {
    const next = nextRunMs("30 3 * * *", "Europe/Berlin", Date.parse("2027-07-01T12:00Z"));
    expect(new Date(next).toISOString()).toBe("2027-07-02T01:30:00.000Z");
  });

  it("report each standstill once, and none that moves in time", () => {
    let standstill = null;
    const reports = ["a", "a", "b", "b", "b", "b", null, "b", "b", "b"].flatMap((place, hour) => {
      const seen = watch(standstill, place, hour, 2);
      standstill = seen.standstill;
      return seen.report ? [hour] : [];
    });
    expect(reports).toEqual([4, 9]);
  });
});
