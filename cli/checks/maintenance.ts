import type { Forge } from "../../shared/broker/forges/forge.ts";
import { openForge } from "../../shared/broker/forges/open.ts";
import type { MaintenanceSession } from "../../shared/broker/maintenance/session.ts";
import type { ForgeSettings } from "../../shared/broker/settings.ts";
import type { BrokerEntry } from "../../shared/manifest/broker.ts";
import type { Manifest } from "../../shared/manifest/manifest.ts";
import { directSlice } from "../broker/settings.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import type { Answer } from "../operator/agent.ts";

const FOLDER = "pantheon-verify/";
const TOOLS = ["propose", "start", "status", "branch", "read", "commit", "pull_request", "merge", "finish"];

function forgesInUse({ broker }: Manifest): string[] {
  return [...new Set(Object.values(broker?.repositories ?? {}).map(({ forge }) => forge))];
}

function noCanary(forge: string): string {
  return `The manifest names no spare repository under broker.forges.${forge}.canary.`;
}

/** One session in a forge's spare repository, which the throwaway manifest knows by the forge's name. */
class Trial {
  readonly #rig: Rig;
  readonly #forge: Forge;
  readonly #session: MaintenanceSession;
  readonly file: string;

  constructor(rig: Rig, name: string, session: MaintenanceSession) {
    const broker = rig.stage.real.manifest.broker as BrokerEntry;
    const { forges, env } = directSlice(broker, rig.stage.real);
    this.#rig = rig;
    this.#forge = openForge(forges[name] as ForgeSettings, broker.forges[name]?.canary ?? "", env);
    this.#session = session;
    this.file = `${FOLDER}${rig.stage.namespace}.txt`;
    // Deleting the branch closes its pull request too.
    rig.stage.onStop(async () => (await this.head()) && this.#forge.deleteBranch(session.scope.branches[0]));
  }

  static async propose(rig: Rig, name: string): Promise<Trial> {
    const scope = { purpose: "pantheon verify", repository: name, paths: [FOLDER] };
    const { result, safe_message } = await rig.first.call<MaintenanceSession>("maintenance.propose", scope);
    if (!result) throw new Error(safe_message);
    return new Trial(rig, name, result.structuredContent);
  }

  /** An active session with its branch. Only one can be active, so any other is revoked first. */
  static async start(rig: Rig, name: string): Promise<Trial> {
    const { sessions } = await rig.stack.api.get<{ sessions: MaintenanceSession[] }>("/api/maintenance");
    for (const { session_id } of sessions)
      await rig.stack.api.post(`/api/maintenance/${session_id}/revocation`);
    const trial = await Trial.propose(rig, name);
    const asked = await trial.call("start");
    await rig.stack.decide(asked, "approve_once");
    await rig.first.outcome(asked);
    const { result, safe_message } = await trial.call("branch");
    if (!result) throw new Error(safe_message);
    return trial;
  }

  call(tool: string, args: object = {}, fields: object = {}): Promise<Answer> {
    return this.#rig.first.call(
      `maintenance.${tool}`,
      { session_id: this.#session.session_id, ...args },
      fields,
    );
  }

  commit(path: string = this.file, fields: object = {}): Promise<Answer> {
    return this.call(
      "commit",
      { message: "Check maintenance", files: [{ path, content: "checked\n" }] },
      fields,
    );
  }

  revoke(): Promise<unknown> {
    return this.#rig.stack.api.post(`/api/maintenance/${this.#session.session_id}/revocation`);
  }

  /** As the forge itself has it. */
  head(): Promise<string | null> {
    return this.#forge.head(this.#session.scope.branches[0]);
  }

  async parentOfHead(): Promise<string | undefined> {
    return (await this.#forge.readCommit((await this.head()) ?? "")).parent;
  }
}

function checksOf(forge: string, isLast: boolean): Check[] {
  const restart: Check = {
    name: `${forge}: a scope and its count of actions survive a restart`,
    kind: "restart",
    expected: { commit: 200, used: { actions: 2, worker_runs: 1 } },
    async run(rig) {
      const trial = await Trial.start(rig, forge);
      return async () => ({
        commit: (await trial.commit()).status,
        used: (await trial.call("status")).result?.structuredContent.used,
      });
    },
  };
  return [
    {
      name: `${forge}: a scope allows nothing until the owner approves it`,
      kind: "negative",
      expected: { code: "policy_denied", branch: null },
      async run(rig) {
        const trial = await Trial.propose(rig, forge);
        return { code: (await trial.call("branch")).code, branch: await trial.head() };
      },
    },
    {
      name: `${forge}: a session commits and opens a pull request, and no results is not a pass`,
      kind: "positive",
      expected: { content: "checked\n", pull_request: 200, merge: "conflict" },
      async run(rig) {
        const trial = await Trial.start(rig, forge);
        await trial.commit();
        return {
          content: (await trial.call("read", { path: trial.file })).result?.structuredContent.content,
          pull_request: (await trial.call("pull_request", { title: "Check maintenance" })).status,
          merge: (await trial.call("merge")).code,
        };
      },
    },
    {
      name: `${forge}: nothing is written outside the scope, to CI, or after a revocation`,
      kind: "negative",
      expected: {
        codes: ["policy_denied", "validation_failed", "policy_denied", "policy_denied"],
        moved: false,
      },
      async run(rig) {
        const trial = await Trial.start(rig, forge);
        const before = await trial.head();
        const codes = [];
        for (const path of ["outside.txt", `${FOLDER}../outside.txt`, `${FOLDER}.github/workflows/ci.yml`])
          codes.push((await trial.commit(path)).code);
        await trial.revoke();
        codes.push((await trial.commit()).code);
        return { codes, moved: (await trial.head()) !== before };
      },
    },
    {
      name: `${forge}: a retried commit is made once`,
      kind: "retry",
      expected: { statuses: [200, 200], isOneCommit: true },
      async run(rig) {
        const trial = await Trial.start(rig, forge);
        const before = await trial.head();
        const commit = async (): Promise<number> =>
          (await trial.commit(trial.file, { request_id: `commit-${forge}` })).status;
        return {
          statuses: [await commit(), await commit()],
          isOneCommit: (await trial.parentOfHead()) === before,
        };
      },
    },
    // It leaves its session active until the restart, so only the last forge can have it.
    ...(isLast ? [restart] : []),
  ];
}

export default {
  implementation: "shared/broker/maintenance",
  isConfigured: (manifest) => forgesInUse(manifest).length > 0,
  components: (manifest) =>
    forgesInUse(manifest).filter((forge) => manifest.broker?.forges[forge]?.type === "gitea"),
  configuration: (manifest) => [
    manifest.broker?.repositories,
    forgesInUse(manifest).map((forge) => manifest.broker?.forges[forge]),
  ],
  leavesTrace: () => true,
  knownGaps: (manifest) => [
    "These checks merge nothing, and do not show that your base branches are protected.",
    ...forgesInUse(manifest)
      .filter((forge) => !manifest.broker?.forges[forge]?.canary)
      .map(noCanary),
  ],
  stage({ real, manifest, first, namespace }) {
    for (const forge of forgesInUse(real.manifest)) {
      const entry = real.input.broker?.forges?.[forge];
      if (!entry?.canary) continue;
      const { canary: repository, ...reached } = entry;
      manifest.broker = {
        ...manifest.broker,
        forges: { ...manifest.broker?.forges, [forge]: reached },
        // No CI reports under this name, so nothing can be merged.
        repositories: {
          ...manifest.broker?.repositories,
          [forge]: { forge, repository, checks: [namespace] },
        },
      };
      for (const tool of TOOLS) first.tools[`maintenance.${tool}`] = {};
    }
  },
  checks: (manifest) =>
    forgesInUse(manifest).flatMap((forge, place, all): Check[] =>
      manifest.broker?.forges[forge]?.canary
        ? checksOf(forge, place === all.length - 1)
        : [
            {
              name: `${forge}: a spare repository is named`,
              kind: "positive",
              expected: "ok",
              run: async () => noCanary(forge),
            },
          ],
    ),
} satisfies Capability;
