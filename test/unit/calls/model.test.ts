import { abortAllDurableObjects, runInDurableObject } from "cloudflare:test";
import fc from "fast-check";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { link } from "../../../shared/audit/chain.ts";
import { sha256 } from "../../../shared/crypto/hash.ts";
import { deploySettings, freshLedger } from "../ledger.ts";

const HOUR = 3_600_000;
const OPEN = ["pending", "approved"];

// The Ledger shares this isolate, so it sees the same clock. Its alarms keep real time, and so come late.
const realNow = Date.now;
let skewMs = 0;
beforeAll(() => void vi.spyOn(Date, "now").mockImplementation(() => realNow() + skewMs));
afterAll(() => vi.restoreAllMocks());

const rows = (stub, sql) => runInDurableObject(stub(), (_, state) => state.storage.sql.exec(sql).toArray());

/** What a correct Ledger would hold. Each request has its own text, so an effect names its approval. */
class World {
  requests = [];
  paused = false;
  policy = 0;

  constructor(ledger) {
    Object.assign(this, ledger);
  }

  pick(n) {
    return this.requests[n % this.requests.length];
  }

  close(state, applies = () => true) {
    for (const request of this.requests)
      if (OPEN.includes(request.state) && applies(request)) request.state = state;
  }

  async restart() {
    await abortAllDurableObjects();
    deploySettings({ repeat_window: `${this.policy}s` });
    await this.stub().status();
  }

  /** Lets what is approved run. */
  async settle() {
    if (this.paused) return;
    for (const request of this.requests.filter(({ state }) => state === "approved")) {
      request.state = await vi.waitUntil(
        async () => {
          await runInDurableObject(this.stub(), (ledger) => ledger.alarm());
          const { state } = (await this.stub().detail(request.id)).approval;
          return state !== "approved" && state !== "running" && state;
        },
        { timeout: 20_000, interval: 1 },
      );
      expect(request.interrupted ? ["succeeded", "unknown"] : ["succeeded"]).toContain(request.state);
    }
  }

  async decide(request, decision) {
    const decided = await this.stub().decide({ approval_id: request.id, decision, via: "webui" });
    expect(decided.ok).toBe(request.state === "pending");
    if (decided.ok) request.state = decision === "deny" ? "denied" : "approved";
  }
}

const STEPS = {
  async request(world) {
    const request = {
      args: { text: `mail ${world.requests.length}` },
      request_id: crypto.randomUUID(),
      key: world.keyId,
    };
    const { body } = await world.send(request.args, request);
    expect(body.code).toBe(world.paused ? "policy_denied" : "approval_required");
    if (!world.paused) world.requests.push({ ...request, id: body.approval.approval_id, state: "pending" });
  },
  approve: (world, request) => request && world.decide(request, "approve_once"),
  deny: (world, request) => request && world.decide(request, "deny"),
  async approveAndCrash(world, request, n) {
    if (!request) return;
    await world.decide(request, "approve_once");
    request.interrupted = true;
    // Each turn lets the dispatch get a little further.
    for (let turn = 0; turn < n % 6; turn++) await world.stub().status();
    await world.restart();
  },
  async replay(world, request) {
    if (!request) return;
    const reply = await world.send(request.args, { ...request, key: world.keyId });
    expect(reply.ok ? "succeeded" : reply.body.approval.state).toBe(request.state);
  },
  async repeat(world, request) {
    if (![...OPEN, "unknown"].includes(request?.state) || world.paused) return;
    expect((await world.send(request.args, { key: world.keyId, via: "mcp" })).body.approval.approval_id).toBe(
      request.id,
    );
  },
  async mutate(world, request) {
    if (request)
      expect((await world.send({ text: "mutated" }, { ...request, key: world.keyId })).body.code).toBe(
        "conflict",
      );
  },
  expire(world) {
    skewMs += 2 * HOUR;
    world.close("expired");
  },
  async togglePause(world) {
    world.paused = !world.paused;
    await world.stub().setStops({ paused: world.paused });
  },
  async revoke(world) {
    const revoked = world.keyId;
    await world.stub().revokeKey(revoked);
    world.close("cancelled", ({ key }) => key === revoked);
    expect((await world.send({ text: "revoked" }, { key: revoked })).body.code).toBe("authentication_failed");
    world.keyId = await world.stub().issueKey({ kind: "token" });
  },
  async changePolicy(world) {
    world.policy++;
    await world.restart();
    world.close("cancelled");
  },
  restart: (world) => world.restart(),
};

async function checkInvariants({ stub, requests, effects }) {
  const lines = (await rows(stub, "SELECT line FROM audit ORDER BY sequence")).map(({ line }) => line);
  const records = lines.map((line) => JSON.parse(line));

  let head = { sequence: 0, hash: "0".repeat(64) };
  for (const { hash, sequence: _sequence, previous_hash: _previous, ...fields } of records) {
    head = link(head, fields).head;
    expect(hash, "the chain verifies").toBe(head.hash);
  }
  expect(effects.filter(({ text }) => !text.startsWith("mail "))).toEqual([]);
  for (const { id, args, state } of requests) {
    expect((await stub().detail(id)).approval.state, "no acknowledged decision is lost").toBe(state);
    const count = effects.filter(({ text }) => text === args.text).length;
    expect(
      { succeeded: [1], unknown: [0, 1] }[state] ?? [0],
      "at most one effect, and only if approved",
    ).toContain(count);
    const events = records
      .filter((record) => record.approval_id === id && record.argument_hash === sha256(JSON.stringify(args)))
      .map(({ event_type }) => event_type);
    const leadUp = events.filter((type) => type === "approval.approved" || type === "tool.dispatched");
    if (count > 0)
      expect(leadUp, "no effect without a record").toEqual(["approval.approved", "tool.dispatched"]);
  }
}

const name = fc.constantFrom(
  ...Object.keys(STEPS),
  "request",
  "request",
  "request",
  "approve",
  "approveAndCrash",
);

// On failure, fast-check prints the seed and the shortest failing sequence.
it("keeps its promises through any sequence of requests, decisions, policy changes and restarts", {
  timeout: 240_000,
}, async () => {
  const property = fc.asyncProperty(
    fc.array(fc.tuple(name, fc.nat(50)), { minLength: 5, maxLength: 20, size: "max" }),
    async (steps) => {
      const world = new World(await freshLedger({ repeat_window: "0s" }));
      for (const [step, n] of steps) {
        await STEPS[step](world, world.pick(n), n);
        await world.settle();
      }
      await checkInvariants(world);
      await world.stub().setStops({ locked: true });
    },
  );
  await fc.assert(property, { numRuns: 40 });
});
