import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Canary } from "../../cli/gates/canary.ts";
import { freshDeployment, killRuntime, mcpClient, until } from "../support/deployment.ts";

let stack, mail, ody, manifest;

beforeAll(async () => {
  mail = await new Canary({ "mail-token": "ody" }).start();
  mail.tools.set("free", { ...mail.tools.get("write"), inputSchema: { type: "object" } });
  const tool = (name, entry) => ({ connector: "mail", name, ...entry });
  manifest = {
    workloads: {
      ody: {
        rate_limit: "10000/m",
        connectors: {
          mail: { type: "mcp", url: mail.url, secret: "MAIL_TOKEN" },
          slow: { type: "mcp", url: mail.url, secret: "MAIL_TOKEN", timeout: "1s" },
        },
        tools: {
          "mail.send": tool("free"),
          "mail.brief": tool("write", { approval_expires: "300ms" }),
          "mail.signal": tool("write", { approve_via: ["signal"] }),
          "mail.hang": tool("hang"),
          "rent.pay": tool("hang", { connector: "slow", risk: "low", decision: "allow" }),
          "door.set": tool("write", { risk: "low", decision: "allow" }),
        },
      },
    },
  };
  stack = await freshDeployment(manifest, { secrets: { MAIL_TOKEN: "mail-token" } });
  ody = stack.agent("ody");
});

afterAll(() => Promise.all([stack.dispose(), mail.stop()]));

const stateOf = async (asked) => (await ody.outcome(asked, 0)).state;

describe("one approval, one exact action, at most once", () => {
  it("lets one of 50 racing decisions win", async () => {
    const asked = await ody.call("mail.send", { text: "race" });
    const decisions = Array.from({ length: 50 }, (_, n) => (n % 5 === 4 ? "deny" : "approve_once"));

    const statuses = await Promise.all(decisions.map((decision) => stack.decide(asked, decision)));

    expect(statuses.toSorted()).toEqual([200, ...Array(49).fill(409)]);
    const wasApproved = decisions[statuses.indexOf(200)] === "approve_once";
    expect((await ody.outcome(asked)).state).toBe(wasApproved ? "succeeded" : "denied");
    expect(mail.callsWith("race")).toHaveLength(wasApproved ? 1 : 0);
  });

  it("answers a replay with the stored result, and a mutation with a conflict", async () => {
    const send = (text) => ody.call("mail.send", { text }, { request_id: "replayed" });
    const asked = await send("replay");
    await stack.decide(asked, "approve_once");
    await ody.outcome(asked);

    expect(await send("replay")).toMatchObject({
      status: 200,
      result: { structuredContent: { text: "replay" } },
    });
    expect(await send("mutated")).toMatchObject({ status: 409, code: "conflict" });
    expect([mail.callsWith("replay").length, mail.callsWith("mutated").length]).toEqual([1, 0]);
  });

  it("runs only the request that was named", async () => {
    const [remove, add] = [
      await ody.call("mail.send", { text: "delete calendar" }),
      await ody.call("mail.send", { text: "add event" }),
    ];
    await stack.decide(add, "approve_once");
    await ody.outcome(add);

    expect([mail.callsWith("add event").length, mail.callsWith("delete calendar").length]).toEqual([1, 0]);
    expect(await stateOf(remove)).toBe("pending");
    await stack.decide(remove, "deny");
  });

  it("tells owner and agent that nothing ran once the approval has expired", async () => {
    const asked = await ody.call("mail.brief", { text: "late" });

    expect(await ody.outcome(asked)).toMatchObject({
      state: "expired",
      message: expect.stringContaining("Nothing ran"),
    });
    expect(await stack.decide(asked, "approve_once")).toBe(410);
    expect((await ody.call("mail.brief", { text: "late" }, { request_id: asked.request_id })).status).toBe(
      410,
    );
    expect(mail.callsWith("late")).toEqual([]);
  });

  it("refuses an approval through an interface that the tool does not allow", async () => {
    const asked = await ody.call("mail.signal", { text: "signal only" });
    expect([await stack.decide(asked, "approve_once"), await stack.decide(asked, "deny")]).toEqual([
      403, 200,
    ]);
  });

  it("never shows the agent the short id", async () => {
    const asked = await ody.call("mail.send", { text: "short id" });
    const [{ short_id }] = await stack.api.approvals();
    expect(JSON.stringify([asked, await ody.outcome(asked, 0)])).not.toContain(short_id);
    await stack.decide(asked, "deny");
  });

  it("holds an approved call while paused, and while its connector is down", async () => {
    const asked = await ody.call("mail.send", { text: "held" });
    await stack.api.post("/api/pause");
    await stack.decide(asked, "approve_once");
    expect((await ody.outcome(asked, 0.3)).state).toBe("approved");

    await mail.stop();
    await stack.api.post("/api/resume");
    expect((await ody.outcome(asked, 0.3)).state).toBe("approved");

    await mail.start();
    expect((await ody.outcome(asked)).state).toBe("succeeded");
    expect(mail.callsWith("held")).toHaveLength(1);
  });

  it("lets an allowed write that never left be tried again under its request id", async () => {
    const send = () => ody.call("door.set", { text: "outage" }, { request_id: "outage" });
    await mail.stop();
    expect(await send()).toMatchObject({ status: 503, retryable: true });
    await mail.start();
    expect((await send()).status).toBe(200);
    expect(mail.callsWith("outage")).toHaveLength(1);
  });

  it("reports an unanswered write as unknown, absorbs its retries, and lets the owner resolve it", async () => {
    const first = await ody.call("rent.pay", { text: "Rent paid" });
    const retry = await ody.call("rent.pay", { text: "Rent paid" });
    expect(first).toMatchObject({ status: 502, code: "outcome_unknown" });
    expect(retry).toMatchObject({ status: 502, repeat_of: first.request_id });

    const { approval_id } = (await stack.api.approvals()).find(({ state }) => state === "unknown");
    await stack.api.post(`/api/approvals/${approval_id}/resolution`, { resolution: "ran" });
    expect((await ody.call("rent.pay", { text: "Rent paid" }, { request_id: first.request_id })).status).toBe(
      200,
    );
    expect(mail.callsWith("Rent paid")).toHaveLength(1);
  });

  it("absorbs an MCP resend, and still ends locked after lock, unlock, lock", async () => {
    const client = await mcpClient(ody);
    const results = [];
    for (const text of ["lock", "lock", "unlock", "lock"])
      results.push(await client.callTool({ name: "door_set", arguments: { text } }));

    expect(mail.received.map((call) => call.arguments.text).filter((text) => text.endsWith("lock"))).toEqual([
      "lock",
      "unlock",
      "lock",
    ]);
    expect(results[1].content.at(-1).text).toContain("repeats an earlier call");
  });
});

describe("a looping agent", () => {
  it("gets one approval for 50 identical calls, whatever the order of their keys", async () => {
    const answers = await Promise.all(
      Array.from({ length: 50 }, (_, n) =>
        ody.call("mail.send", n % 2 ? { text: "loop", to: "sam" } : { to: "sam", text: "loop" }),
      ),
    );
    expect(new Set(answers.map(({ approval }) => approval.approval_id)).size).toBe(1);

    await stack.decide(answers[0], "deny");
    expect(await ody.call("mail.send", { text: "loop", to: "sam" })).toMatchObject({
      code: "policy_denied",
      approval: { approval_id: answers[0].approval.approval_id },
    });
  });

  it("is capped at 20 open approvals", async () => {
    const answers = await Promise.all(
      Array.from({ length: 50 }, (_, n) => ody.call("mail.send", { text: `flood ${n}` })),
    );
    const asked = answers.filter(({ status }) => status === 202);
    expect([asked.length, answers.filter(({ code }) => code === "rate_limited").length]).toEqual([20, 30]);
    await Promise.all(asked.map((answer) => stack.decide(answer, "deny")));
  });
});

describe("restarts", () => {
  it("keeps a pending request, whose result a new connection collects", async () => {
    const asked = (
      await (await mcpClient(ody)).callTool({ name: "mail_send", arguments: { text: "dentist" } })
    ).structuredContent;
    await stack.start();
    await stack.decide(asked, "approve_once");

    const status = await (await mcpClient(ody)).callTool({
      name: "approval_status",
      arguments: { approval_id: asked.approval.approval_id, wait_seconds: 20 },
    });
    expect(status.structuredContent).toMatchObject({
      state: "succeeded",
      result: { structuredContent: { text: "dentist" } },
    });
    expect(mail.callsWith("dentist")).toHaveLength(1);
  });

  it("never resends a call that kill -9 interrupted", async () => {
    const asked = await ody.call("mail.hang", { text: "killed" });
    await stack.decide(asked, "approve_once");
    await until(() => mail.callsWith("killed").length > 0);

    killRuntime();

    await until(async () => (await stateOf(asked).catch(() => "down")) === "unknown");
    expect((await ody.call("mail.hang", { text: "killed" })).code).toBe("outcome_unknown");
    expect(await stack.decide(asked, "approve_once")).toBe(409);
    expect(mail.callsWith("killed")).toHaveLength(1);
  });

  it("voids an approval when its own tool's policy changes, and no other", async () => {
    const [changed, kept] = [
      await ody.call("mail.send", { text: "policy" }),
      await ody.call("mail.hang", { text: "policy" }),
    ];
    manifest.workloads.ody.tools["mail.send"].risk = "low";
    await stack.start();

    expect([await stateOf(changed), await stateOf(kept)]).toEqual(["cancelled", "pending"]);
    expect(await stack.decide(changed, "approve_once")).toBe(409);
  });
});
