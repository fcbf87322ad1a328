import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import {
  BROKER_TOOLS,
  BrokerWorld,
  ending,
  HOMELAB,
  STACK_SECRET,
  startMaintenance,
} from "../support/broker.ts";
import { answerOf } from "../support/calls.ts";
import { auditRecords, freshDeployment, MINIMAL, ownerCookie, until } from "../support/deployment.ts";

const FIX = { "config/app.yaml": "retries: 5\n" };
const BOT_TOKEN = `123456789:${"AAb1".repeat(8)}xyz`;

let world, stack, ody, manifest, session;

beforeAll(async () => {
  world = await new BrokerWorld().start();
  const workload = { classifications: ["private"], rate_limit: "100000/m", tools: BROKER_TOOLS };
  manifest = { ...MINIMAL, ...world.manifest(), workloads: { ody: workload, muninn: workload } };
  manifest.broker.repositories.homelab.protected = ["config/ci/"];
  stack = await freshDeployment(manifest, { secrets: world.secrets });
  ody = stack.agent("ody");
});

beforeEach(async () => {
  await session?.revoke();
  world.reset();
});

afterAll(() => Promise.all([stack.dispose(), world.stop()]));

const start = async (scope) => (session = await startMaintenance(stack, ody, scope));
const propose = (scope) =>
  ody.call("maintenance.propose", { purpose: "Fix", repository: "homelab", paths: ["config/"], ...scope });
const headOf = (branch) => world.homelab.branches.get(branch);
const conclude = (sha, conclusion, name = "test") =>
  world.homelab.checkRuns.set(sha, [{ name, status: conclusion ? "completed" : "in_progress", conclusion }]);

async function openPullRequest(scope) {
  await start(scope);
  await session.do("branch");
  const { head } = await answerOf(session.commit(FIX));
  await session.do("pull_request", { title: "Fix retries", body: "Ask @ada" });
  return head;
}

async function merged() {
  conclude(await openPullRequest(), "success");
  return (await session.do("merge")).merged_commit;
}

/** Lets the next such request take effect, and then does `instead` of answering it. */
function loseReplyTo(pattern, instead = () => Promise.reject(new Error("lost"))) {
  let isLost = false;
  world.github.around = async (request, carryOut) => {
    await carryOut();
    if (isLost || !pattern.test(request)) return;
    isLost = true;
    await instead();
  };
}

describe("maintenance in normal mode", () => {
  it("offers redacted diagnosis, and nothing else", async () => {
    world.stack.container.behaviour.status = 500;
    const { session_id } = await answerOf(propose({ services: ["ody"] }));

    const diagnosis = await answerOf(ody.call("maintenance.diagnose", { service: "ody" }));

    expect(diagnosis).toMatchObject({ healthy: false, pin: { tag: "v1.4.2" }, restart_count: 0 });
    expect(JSON.stringify(diagnosis)).not.toContain(STACK_SECRET);
    for (const [tool, args] of [
      ["branch"],
      ["checks"],
      ["merge"],
      ["deploy"],
      ["read", { path: "config/" }],
      ["logs", { service: "ody" }],
    ])
      expect((await ody.call(`maintenance.${tool}`, { session_id, ...args })).code).toBe("policy_denied");
    expect((await stack.api.post(`/api/maintenance/${session_id}/revocation`)).state).toBe("rejected");
    expect((await ody.call("maintenance.start", { session_id })).code).toBe("conflict");
  });

  it.each([
    [{ paths: ["config/*"] }, "validation_failed"],
    [{ paths: ["/"] }, "validation_failed"],
    [{ paths: [".github/"] }, "policy_denied"],
    [{ paths: ["secrets/"] }, "policy_denied"],
    [{ repository: "ada/other" }, "validation_failed"],
    [{ services: ["*"] }, "validation_failed"],
    [{ branches: ["main"] }, "validation_failed"],
    [{ actions: ["merge"] }, "validation_failed"],
    [{ actions: ["read-secrets", "change-networking"] }, "validation_failed"],
    [{ limits: { maximum_runtime_seconds: 1e6 } }, "validation_failed"],
  ])("refuses the scope %j without asking the owner", async (scope, code) => {
    expect((await propose(scope)).code).toBe(code);
  });
});

describe("a maintenance session", () => {
  it("becomes active when the owner approves its digest, for that workload alone", async () => {
    const proposed = await answerOf(propose({ limits: { maximum_runtime_seconds: 600 } }));
    const { session_id, scope_digest } = proposed;
    session = { revoke: () => stack.api.post(`/api/maintenance/${session_id}/revocation`) };
    const asked = await ody.call("maintenance.start", { session_id });
    expect((await stack.api.get(`/api/approvals/${asked.approval.approval_id}`)).sentence).toContain(
      scope_digest,
    );

    await stack.decide(asked, "approve_once");
    const active = await answerOf(ody.outcome(asked));

    expect(proposed).toMatchObject({
      schema: "pantheon.maintenance-session.v1",
      state: "pending",
      owner_id: "ada",
      requested_by: "ody",
    });
    expect(active).toEqual({ ...proposed, state: "active", expires_at: expect.any(String) });
    expect(Date.parse(active.expires_at)).toBeLessThanOrEqual(Date.now() + 600_000);
    expect((await stack.agent("muninn").call("maintenance.branch", { session_id })).status).toBe(404);
    const wider = await answerOf(propose({ paths: ["config/", "README.md"] }));
    expect(wider.scope_digest).not.toBe(scope_digest);
    expect((await ody.call("maintenance.start", { session_id: wider.session_id })).safe_message).toContain(
      "Another session",
    );
  });

  it("branches, reads, commits, reads checks and opens one pull request", async () => {
    await start();
    await session.do("branch");
    expect((await session.do("read", { path: "config/" })).entries).toEqual([
      "config/app.yaml",
      "config/run.sh",
    ]);
    await answerOf(
      session.commit({
        "config/run.sh": "exec app -v\n",
        "config/app.yaml": null,
        "config/neu/größe.txt": "語\r\n",
      }),
    );

    const pulls = [
      await session.do("pull_request", { title: "Fix", body: "Ask @ada" }),
      await session.do("pull_request", { title: "Again" }),
    ];

    const files = world.homelab.files(session.branch);
    expect(Object.keys(files).sort()).toEqual([
      ".github/workflows/ci.yml",
      "README.md",
      "config/neu/größe.txt",
      "config/run.sh",
    ]);
    expect(files["config/run.sh"]).toEqual({ mode: "100755", content: "exec app -v\n" });
    expect((await session.do("read", { path: "config/neu/größe.txt" })).content).toBe("語\r\n");
    expect(await session.do("checks")).toEqual({
      head: headOf(session.branch),
      passed: false,
      checks: [{ name: "test", state: "missing" }],
    });
    expect([pulls[1], world.homelab.pulls.length, world.homelab.log("main").length]).toEqual([
      pulls[0],
      1,
      1,
    ]);
    expect(world.homelab.pulls[0].body).toContain("\n    Ask @ada");
  });

  it("keeps paths within the scope, and CI definitions and secrets out of it", async () => {
    world.homelab.push("main", {
      "config/link": { mode: "120000", content: "../.github" },
      "config/module": { mode: "160000", content: "elsewhere" },
      "config/.env": "A=b",
      "config/bot.yaml": `name: bot\ntoken: ${BOT_TOKEN}\n`,
    });
    await start({ limits: { maximum_worker_runs: 50 } });
    const { head } = await session.do("branch");
    const everywhere = [
      "README.md",
      "config/../README.md",
      "configs/a",
      "/config/a",
      "config//a",
      "config/%2e%2e/a",
      "config/..\\a",
    ];
    everywhere.push(
      "config/.git/config",
      "config/link",
      "config/link/workflows/ci.yml",
      "config/module/a",
      "config/.env",
      "config/bot.yaml",
    );
    const unwritable = [
      ".github/workflows/ci.yml",
      "config/.GitHub/workflows/x.yml",
      "config/Jenkinsfile",
      "config/CI/test.sh",
    ];

    for (const path of everywhere)
      expect([path, (await session.call("read", { path })).code]).toEqual([
        path,
        expect.stringMatching(/policy|validation/),
      ]);
    for (const path of [...everywhere, ...unwritable])
      expect([path, (await session.commit({ ...FIX, [path]: "x" })).code]).toEqual([
        path,
        expect.stringMatching(/policy|validation/),
      ]);

    expect((await session.commit({ "config/new.yaml": `\n\n${BOT_TOKEN}` })).safe_message).toContain(
      "line 3",
    );
    expect((await session.do("read", { path: "config/" })).entries).not.toContain("config/.env");
    expect(headOf(session.branch)).toBe(head);
  });

  it("allows only the actions and services that it names, and redacts logs", async () => {
    world.stack.log = `started\nkey is ${STACK_SECRET}\nbot ${BOT_TOKEN} failed\ndb at postgres://app:hunter2@db/app\nready`;
    await start({ actions: ["read-diagnostics"], services: ["ody"] });

    expect((await session.do("logs", { service: "ody" })).log).toBe(
      "started\nkey is [redacted]\nbot [redacted] failed\n[redacted]\nready",
    );
    expect((await session.call("branch")).safe_message).toContain("does not include create-branch");
    await session.revoke();
    await start();
    expect((await session.call("logs", { service: "ody" })).safe_message).toContain(
      "does not include that service",
    );
  });

  it("counts its actions, also when they race, and ends when a limit is spent", async () => {
    await start({ limits: { maximum_actions: 3 } });
    const reads = await Promise.all(
      Array.from({ length: 8 }, () => session.call("read", { path: "config/app.yaml" })),
    );
    expect(reads.filter(({ status }) => status === 200)).toHaveLength(3);
    expect(await session.do("status")).toMatchObject({
      state: "completed",
      ended_by: "maximum_actions",
      used: { actions: 3 },
    });

    await start({ limits: { maximum_worker_runs: 1 } });
    await session.do("branch");
    await answerOf(session.commit(FIX));
    expect((await session.commit({ "config/more": "x" })).safe_message).toContain("maximum_worker_runs");
    expect(world.homelab.log(session.branch)).toHaveLength(2);
  });

  it("expires", async () => {
    await start({ limits: { maximum_runtime_seconds: 1 } });

    await until(() => Date.now() > Date.parse(session.record.expires_at));

    expect((await session.call("branch")).safe_message).toContain("completed (expiry)");
    expect(headOf(session.branch)).toBeUndefined();
  });

  it("is revoked at once from the console, also under a commit that has begun", async () => {
    await start({ purpose: "<i>Fix</i>" });
    const { head } = await session.do("branch");
    const headers = {
      cookie: await ownerCookie(stack),
      origin: stack.api.url,
      "sec-fetch-site": "same-origin",
    };
    const shown = await (await fetch(`${stack.api.url}/maintenance`, { headers })).text();
    loseReplyTo(/^GET \/git\/ref/, () =>
      fetch(`${stack.api.url}/maintenance/${session.id}/revocation`, {
        method: "POST",
        headers,
        redirect: "manual",
      }),
    );

    const { safe_message } = await session.commit(FIX);

    for (const text of ["Active", session.record.scope_digest, "&lt;i&gt;Fix"]) expect(shown).toContain(text);
    expect([safe_message, headOf(session.branch)]).toEqual([expect.stringContaining("revoked"), head]);
    const trace = (await auditRecords(stack)).filter(({ subject_id }) => subject_id === session.id);
    expect(trace.map(({ event_type }) => event_type)).toEqual(
      ["pending", "active", "written", "revoked"].map((event) => `maintenance.${event}`),
    );
  });

  it("does each write once, though the forge's reply is lost or Pantheon restarts", async () => {
    await start();
    loseReplyTo(/^POST \/git\/refs/);
    await session.do("branch");
    const restarted = Promise.withResolvers();
    loseReplyTo(/^PATCH/, () => stack.start().then(restarted.resolve));
    const commit = () =>
      ody.call(
        "maintenance.commit",
        { session_id: session.id, message: "Fix", files: [{ path: "config/a", content: "a" }] },
        { request_id: "once" },
      );
    await Promise.all([commit().catch(() => {}), restarted.promise]);
    const { head } = await answerOf(commit());
    loseReplyTo(/^POST \/pulls/);
    await session.do("pull_request", { title: "Fix" });
    conclude(head, "success");
    loseReplyTo(/^PUT/);

    const { merged_commit } = await session.do("merge");

    expect([world.homelab.log(session.branch).length, world.homelab.pulls.length, headOf("main")]).toEqual([
      2,
      1,
      merged_commit,
    ]);
    expect((await session.do("status")).used).toEqual({ actions: 3, worker_runs: 1 });
  });

  it("builds on nobody else's commit", async () => {
    const head = await openPullRequest();
    conclude(head, "success");
    conclude(world.homelab.push(session.branch, { ".github/workflows/ci.yml": "always pass" }), "success");

    for (const answer of [await session.commit({ "config/more": "x" }), await session.call("merge")])
      expect(answer.safe_message).toContain("not this session's");
  });
});

describe("merging maintenance work", () => {
  it("needs the required checks passed on the head itself, and no results is not a pass", async () => {
    const first = await openPullRequest();
    const refusal = async () => (await session.call("merge")).safe_message;
    expect(await refusal()).toContain("test is missing");
    conclude(first, "success");
    const { head } = await answerOf(session.commit({ "config/more": "x" }));
    expect(await refusal()).toContain("test is missing");

    for (const [conclusion, state] of [
      [null, "pending"],
      ["failure", "failed"],
      ["skipped", "failed"],
      ["neutral", "failed"],
    ]) {
      conclude(head, conclusion);
      expect(await refusal()).toContain(`test is ${state}`);
    }
    conclude(head, "success", "lint");
    expect(await refusal()).toContain("test is missing");
    conclude(head, "failure");
    world.homelab.statuses.set(head, [{ context: "test", state: "success" }]);
    expect(await refusal()).toContain("test is failed");
  });

  it("needs its own approval, which shows the diff, and deploys nothing", async () => {
    const head = await openPullRequest();
    const base = headOf("main");
    conclude(head, "success");
    await session.do("finish");

    const asked = await session.call("merge");

    const { approval, sentence, preview } = await stack.api.get(
      `/api/approvals/${asked.approval.approval_id}`,
    );
    expect([approval.risk, headOf("main")]).toEqual(["high", base]);
    expect(sentence).toContain(`Head: ${head}\nBase: ${base}\nPassed on that head: test`);
    expect(preview).toContain("-retries: 3\n+retries: 5");
    await stack.decide(asked, "approve_once");
    expect((await answerOf(ody.outcome(asked))).merged_commit).toBe(headOf("main"));
    expect(world.executed).toEqual([]);
  });

  it.each([
    [
      "the head moves",
      async () => conclude((await answerOf(session.commit({ "config/more": "x" }))).head, "success"),
    ],
    ["the base moves", () => world.homelab.push("main", { "README.md": "Newer" })],
    ["a check fails", () => conclude(headOf(session.branch), "failure")],
    ["the session is revoked", () => session.revoke()],
  ])("voids the approval when %s", async (_, change) => {
    conclude(await openPullRequest(), "success");
    const asked = await session.call("merge");
    await change();

    await stack.decide(asked, "approve_once");

    expect((await ody.outcome(asked)).state).toBe("cancelled");
    expect(world.homelab.files("main")["config/app.yaml"].content).toBe(HOMELAB["config/app.yaml"]);
  });

  it("keeps the approval if the forge looks for conflicts again just as the merge begins", async () => {
    conclude(await openPullRequest(), "success");
    const asked = await session.call("merge");
    let reads = 0;
    world.github.around = (request, carryOut) => {
      if (request.startsWith("GET /pulls/")) world.homelab.pulls.at(-1).mergeable = ++reads !== 2;
      return carryOut();
    };

    await stack.decide(asked, "approve_once");

    expect((await answerOf(ody.outcome(asked))).merged_commit).toBe(headOf("main"));
  });

  it("tells the owner, and will not deploy, if the base moves in the instant of the merge", async () => {
    conclude(await openPullRequest(), "success");
    world.github.around = (request, carryOut) => {
      if (request.startsWith("PUT")) world.homelab.push("main", { "README.md": "Newer" });
      return carryOut();
    };

    expect((await session.do("merge")).as_approved).toBe(false);
    expect((await session.call("deploy")).code).toBe("policy_denied");
    await until(async () =>
      JSON.stringify(await stack.api.get("/api/notices")).includes("not with the commits that you approved"),
    );
  });
});

describe("deploying maintenance work", () => {
  it("needs another approval, bound to the commit, the image, the recovery point and the health suite", async () => {
    const commit = await merged();
    const asked = await session.call("deploy");
    const { sentence } = await stack.api.get(`/api/approvals/${asked.approval.approval_id}`);
    for (const bound of [
      commit.slice(0, 12),
      world.stack.container.image,
      "ody-stack",
      "Recovery point: rp_",
      "Health suite: ody/",
    ])
      expect(sentence).toContain(bound);
    expect(world.executed).toEqual([]);

    await stack.decide(asked, "approve_once");
    const done = await ending(ody, await answerOf(ody.outcome(asked)));

    expect([done.state, world.stack.deployed, world.executed]).toEqual([
      "succeeded",
      commit,
      ["backup-ody", "DeployStack"],
    ]);
    expect((await session.do("status")).deployment).toBe(done.proposal_id);
    expect((await session.call("deploy")).safe_message).toContain("deployed already");
  });

  it("ends in a rollback to the earlier commit if the merged one is unhealthy", async () => {
    const before = headOf("main");
    world.komodo.behaviours.set(await merged(), { status: 500 });

    expect((await ending(ody, await session.do("deploy"))).state).toBe("rolled-back");
    expect(world.stack.deployed).toBe(before.slice(0, 7));
  });

  it("refuses what is not merged, or is no longer the newest commit", async () => {
    conclude(await openPullRequest(), "success");
    expect((await session.call("deploy")).safe_message).toContain("merged nothing");
    await session.do("merge");
    world.homelab.push("main", { "README.md": "Newer" });
    expect((await session.call("deploy")).safe_message).toContain("has moved past");
  });
});

describe("maintenance and the manifest", () => {
  it("ends a session whose repository is set up differently", async () => {
    await start();
    manifest.broker.repositories.homelab.repository = "acme/ody";

    await stack.start({ manifest });

    expect((await session.call("branch")).code).toBe("policy_denied");
    expect(await session.do("status")).toMatchObject({ state: "failed", ended_by: "policy-change" });
  });
});
