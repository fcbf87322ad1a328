import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { openForge } from "../../shared/broker/forges/open.ts";
import { BROKER_TOOLS, BrokerWorld, ending, startMaintenance, update } from "../support/broker.ts";
import { answerOf } from "../support/calls.ts";
import { runChecks } from "../support/checks.ts";
import { deploymentFolder } from "../support/cli.ts";
import { freshDeployment, until } from "../support/deployment.ts";
import { DOCKER_TYPES, OCI_TYPES, startGitea, startRegistry } from "./forge-programs.ts";

const HOMELAB = "/repos/ada/homelab";

let world, gitea, registry, stack, ody, manifest, secrets, tip, session;

const headOf = async (branch) => (await gitea.api(`${HOMELAB}/branches/${branch}`)).commit.id;
const report = (sha, state) => gitea.api(`${HOMELAB}/statuses/${sha}`, { context: "test", state });
const base64 = (text) => Buffer.from(text).toString("base64");

async function release(version, types, behaviour = {}, fields = {}) {
  const digest = await registry.push("acme/ody", `v${version}`, types);
  await gitea.api("/repos/ada/ody/releases", { tag_name: `v${version}`, ...fields });
  world.komodo.behaviours.set(digest, { version, ...behaviour });
  return `registry.example/acme/ody:v${version}@${digest}`;
}

/** Gitea works out in the background whether a pull request can be merged. */
async function askToMerge() {
  await gitea.finishBackgroundWork();
  return until(
    async () => {
      const asked = await session.call("merge");
      return asked.code !== "connector_unavailable" && asked;
    },
    60_000,
    200,
  );
}

beforeAll(async () => {
  world = await new BrokerWorld().start();
  registry = await startRegistry();
  gitea = await startGitea();
  for (const name of ["ody", "homelab", "sandbox"])
    await gitea.api("/user/repos", { name, auto_init: true, default_branch: "main", private: true });
  const files = Object.entries({
    "config/app.yaml": "retries: 3\n",
    "config/old.txt": "old\n",
    ".gitea/workflows/ci.yml": "on: push\n",
  });
  await gitea.api(`${HOMELAB}/contents`, {
    files: files.map(([path, text]) => ({ operation: "create", path, content: base64(text) })),
  });
  tip = await headOf("main");
  world.stack = world.komodo.addStack("ody-stack", await release("1.9.0", OCI_TYPES), { tip: () => tip });
  for (const tag of ["1.0", "1.1"]) await registry.push("acme/canary", tag, OCI_TYPES);

  manifest = world.manifest({
    registry: { url: registry.url },
    releases: { forge: "home", repository: "ada/ody" },
  });
  const { broker } = manifest;
  broker.forges = { home: { type: "gitea", url: gitea.url, secret: "GITEA_TOKEN", canary: "ada/sandbox" } };
  broker.repositories.homelab.forge = "home";
  broker.repositories.squashed = { ...broker.repositories.homelab, merge: "squash" };
  broker.canary.registry = { url: registry.url };
  manifest.workloads = { ody: { classifications: ["private"], rate_limit: "100000/m", tools: BROKER_TOOLS } };
  secrets = { ...world.secrets, GITEA_TOKEN: gitea.token };
  stack = await freshDeployment(manifest, { secrets });
  ody = stack.agent("ody");
});

afterAll(() => Promise.all([stack?.dispose(), world.stop(), gitea?.stop(), registry?.stop()]));

describe("updates from a real Gitea and a real registry", () => {
  it("deploys the digest of a multi-platform list, not that of its amd64 image", async () => {
    const pin = await release("1.10.0", DOCKER_TYPES);
    await release("1.8.4", OCI_TYPES);
    await release("1.11.0", OCI_TYPES, {}, { prerelease: true });
    await release("1.12.0", OCI_TYPES, {}, { draft: true });

    expect(await update(stack, ody)).toMatchObject({ from: "1.9.0", to: "1.10.0", state: "succeeded" });
    expect(world.stack.container.image).toBe(pin);
  });

  it("ends in a rollback when the next release is unhealthy", async () => {
    const before = world.stack.container.image;
    await release("1.13.0", OCI_TYPES, { status: 500 });

    expect((await update(stack, ody)).state).toBe("rolled-back");
    expect(world.stack.container.image).toBe(before);
  });

  it("says so when a release has no image yet", async () => {
    await gitea.api("/repos/ada/ody/releases", { tag_name: "v1.14.0" });

    expect((await ody.call("update.check", { component: "ody" })).safe_message).toContain(
      "no image tagged v1.14.0",
    );
  });
});

describe("maintenance on a real Gitea", () => {
  it.each(["homelab", "squashed"])(
    "goes from a scope in %s to a deployed commit, with three approvals",
    async (repository) => {
      session = await startMaintenance(stack, ody, { repository });
      await session.do("branch");
      const added = `config/${repository}/größe 1.txt`;
      await answerOf(
        session.commit({ [added]: "語\r\n", "config/empty": repository === "homelab" ? "" : null }),
      );
      const { head } = await answerOf(
        session.commit({ "config/app.yaml": `retries: ${repository}\n`, "config/old.txt": null }),
      );
      expect((await session.do("read", { path: added })).content).toBe("語\r\n");
      const pull = await session.do("pull_request", { title: "Fix retries" });
      expect(await session.do("pull_request", { title: "Again" })).toEqual(pull);
      expect((await session.commit({ ".gitea/workflows/ci.yml": "" })).code).toBe("policy_denied");

      expect((await session.call("merge")).safe_message).toContain("test is missing");
      await report(head, "failure");
      expect((await session.call("merge")).safe_message).toContain("test is failed");
      await report(head, "success");
      const asked = await askToMerge();
      await stack.decide(asked, "approve_once");
      const merged = await answerOf(ody.outcome(asked, 45));
      tip = await headOf("main");

      expect(merged).toEqual({ merged_commit: tip, as_approved: true });
      expect((await gitea.api(`${HOMELAB}/contents/config/app.yaml`)).content).toBe(
        base64(`retries: ${repository}\n`),
      );
      expect((await ending(ody, await session.do("deploy"))).state).toBe("succeeded");
      expect(world.stack.deployed).toBe(tip);
      await session.do("finish");
    },
  );

  it("has Gitea itself refuse a stale write, and a merge of another head", async () => {
    session = await startMaintenance(stack, ody);
    await session.do("branch");
    const { head } = await answerOf(session.commit({ "config/app.yaml": "retries: 7\n" }));
    const { number } = await session.do("pull_request", { title: "Race" });
    const upstream = { url: gitea.url, secret: "GITEA_TOKEN", headers: {}, timeoutMs: 60_000 };
    const forge = openForge({ type: "gitea", upstream }, "ada/homelab", secrets);
    const stale = { path: "config/app.yaml", content: "lost", existing: { sha: "1".repeat(40) } };
    await report(head, "success");
    await askToMerge();

    await expect(
      forge.commit({ branch: session.branch, parent: head, message: "Stale", changes: [stale] }),
    ).rejects.toMatchObject({ wasRejected: true });
    await expect(forge.merge(number, tip, "merge")).rejects.toMatchObject({ status: 409 });

    // This is how a retry recognises its own commit.
    expect(await forge.readCommit(head)).toMatchObject({
      parent: tip,
      message: expect.stringMatching(/Pantheon-Call: call_\w+\n?$/),
    });
    expect([await headOf("main"), await headOf(session.branch)]).toEqual([tip, head]);
  });

  it("passes pantheon verify, and leaves no branch behind", async () => {
    const { checks, failed } = await runChecks(deploymentFolder(manifest, secrets), [
      "updates",
      "maintenance",
    ]);

    expect(failed).toEqual([]);
    expect(checks.length).toBeGreaterThan(10);
    expect((await gitea.api("/repos/ada/sandbox/branches")).map(({ name }) => name)).toEqual(["main"]);
  });
});
