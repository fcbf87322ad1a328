import { brokerTools } from "../../shared/broker/tools.ts";
import { GITHUB_TOKEN, GitHubStandIn } from "../stand-ins/github.ts";
import { KOMODO_SECRETS, KomodoStandIn } from "../stand-ins/komodo.ts";
import { RegistryStandIn } from "../stand-ins/registry.ts";
import { answerOf, approve, approvedCall } from "./calls.ts";
import { until } from "./deployment.ts";

/** It stands in the stack's environment, so it must show up nowhere. */
export const STACK_SECRET = "stack-marker-4f9c1e7b2a";

export const BROKER_TOOLS = Object.fromEntries(brokerTools.map(({ name }) => [name, {}]));

export const HOMELAB = {
  "README.md": "Homelab\n",
  "config/app.yaml": "retries: 3\n",
  "config/run.sh": { mode: "100755", content: "exec app\n" },
  ".github/workflows/ci.yml": "on: push\n",
};

/**
 * All that the broker talks to. The component `ody` runs 1.4.2, from the stack `ody-stack` and the repository
 * `homelab`. Spread `manifest()` into a test's manifest, give a workload `BROKER_TOOLS` and the `private`
 * classification, and give the stack `secrets`. Then: `release("1.5.0")`, and `update(stack, agent)`.
 */
export class BrokerWorld {
  komodo = new KomodoStandIn();
  github = new GitHubStandIn();
  registry = new RegistryStandIn();
  secrets = { ...KOMODO_SECRETS, GITHUB_TOKEN };

  async start() {
    await Promise.all([this.komodo, this.github, this.registry].map((server) => server.start()));
    this.reset();
    return this;
  }

  stop() {
    return Promise.all([this.komodo, this.github, this.registry].map((server) => server.stop()));
  }

  /** Back to one release, which is running, with no history. */
  reset(version = "1.4.2") {
    const { komodo, github, registry } = this;
    komodo.updates = [];
    komodo.behaviours.clear();
    komodo.around = github.around = (_name, carryOut) => carryOut();
    this.source = github.addRepository("acme/ody");
    this.homelab = github.addRepository("ada/homelab", HOMELAB);
    this.sandbox = github.addRepository("ada/sandbox");
    this.stack = komodo.addStack("ody-stack", this.release(version), {
      environment: `# Ody\nAPI_KEY=${STACK_SECRET}\n`,
      tip: () => this.homelab.branches.get("main"),
    });
    let saved;
    komodo.procedures.set("backup-ody", () => (saved = this.stack.data));
    komodo.procedures.set("restore-ody", () => (this.stack.data = saved));
    for (const tag of ["1.0", "1.1"]) registry.push("acme/canary", tag);
    komodo.addStack("canary-stack", "registry.example/acme/canary:1.0");
  }

  /** Publishes a release and its image, and gives the pin. See `KomodoStandIn.behaviours` for what it can do. */
  release(version, { tag = `v${version}`, ...behaviour } = {}, fields = {}) {
    const digest = this.registry.push("acme/ody", tag);
    const published_at = new Date(Date.UTC(2026, 6, 20 + this.source.releases.length)).toISOString();
    this.source.releases.unshift({
      tag_name: tag,
      draft: false,
      prerelease: false,
      published_at,
      body: `Notes of ${version}`,
      ...fields,
    });
    this.komodo.behaviours.set(digest, { version, ...behaviour });
    return `registry.example/acme/ody:${tag}@${digest}`;
  }

  /** What Komodo has executed for `ody`, in order. */
  get executed() {
    return this.komodo.executed("ody-stack", "backup-ody", "restore-ody");
  }

  manifest(ody = {}) {
    const place = { service: "app", variable: "APP_IMAGE", registry: { url: this.registry.url } };
    return {
      broker: {
        komodo: { url: this.komodo.url, key: "KOMODO_KEY", secret: "KOMODO_SECRET", poll: "20ms" },
        forges: {
          github: { type: "github", url: this.github.url, secret: "GITHUB_TOKEN", canary: "ada/sandbox" },
        },
        components: {
          ody: {
            ...place,
            stack: "ody-stack",
            image: "registry.example/acme/ody",
            releases: { forge: "github", repository: "acme/ody", channels: ["stable", "prerelease"] },
            health: { probe: { url: this.komodo.healthUrl("ody-stack") }, grace: "200ms", steady: "1ms" },
            recovery: { backup: "backup-ody", restore: "restore-ody" },
            ...ody,
          },
        },
        canary: {
          ...place,
          stack: "canary-stack",
          image: "registry.example/acme/canary",
          tags: ["1.0", "1.1"],
          grace: "200ms",
        },
        repositories: {
          homelab: { forge: "github", repository: "ada/homelab", checks: ["test"], deploys: "ody" },
        },
      },
    };
  }
}

/** Waits for a rollout that has started to end. It outlasts restarts. */
export function ending(agent, { proposal_id }) {
  return until(async () => {
    const proposal = await answerOf(agent.call("update.status", { proposal_id })).catch(() => undefined);
    return proposal?.steps.length > 0 && proposal.remaining_steps.length === 0 && proposal;
  }, 80_000);
}

/** "Ody, update yourself", up to the owner's approval. */
export async function startUpdate(stack, agent, component = "ody") {
  const { proposal_id } = await answerOf(agent.call("update.check", { component }));
  return answerOf(approvedCall(stack, agent, "update.apply", { proposal_id }));
}

export async function update(stack, agent, component = "ody") {
  return ending(agent, await startUpdate(stack, agent, component));
}

/** An active session, and its tools without their family's name or the session's id. */
export async function startMaintenance(stack, agent, scope = {}) {
  const request = { purpose: "Fix retries", repository: "homelab", paths: ["config/"], ...scope };
  const { session_id } = await answerOf(agent.call("maintenance.propose", request));
  const record = await answerOf(approvedCall(stack, agent, "maintenance.start", { session_id }));
  const call = (tool, args) => agent.call(`maintenance.${tool}`, { session_id, ...args });
  return {
    id: session_id,
    branch: record.scope.branches[0],
    record,
    call,
    /** Calls a tool, and approves it as the owner if it needs that. */
    async do(tool, args) {
      const asked = await agent.call(`maintenance.${tool}`, { session_id, ...args });
      return answerOf(asked.approval ? approve(stack, agent, asked) : asked);
    },
    commit: (files) =>
      call("commit", {
        message: "Fix",
        files: Object.entries(files).map(([path, content]) => ({ path, content })),
      }),
    revoke: () => stack.api.post(`/api/maintenance/${session_id}/revocation`),
  };
}
