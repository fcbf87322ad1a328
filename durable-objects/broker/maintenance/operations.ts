import {
  activate,
  end,
  isOpen,
  type MaintenanceSession,
  outOfScope,
  propose,
  type ScopeRequest,
  termsOf,
} from "../../../shared/broker/maintenance/session.ts";
import type { MAINTENANCE_TOOLS } from "../../../shared/broker/maintenance/tools.ts";
import type { Asker, BrokerCall } from "../../../shared/broker/service.ts";
import type { Operations } from "../../../shared/broker/tools.ts";
import { isSameCommit } from "../../../shared/broker/updates/pin.ts";
import type { Rollout } from "../../../shared/broker/updates/rollout.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { newId } from "../../../shared/crypto/ids.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import { isEnabled } from "../../../shared/platform/settings.ts";
import type { Office } from "../office.ts";
import type { Updates } from "../updates/updates.ts";
import { baseHead, planBranch, planCommit, planPullRequest, readChecks, readPath } from "./branch-work.ts";
import { diagnose, readLog } from "./diagnosis.ts";
import { diffOf, planMerge, prepareMerge } from "./merging.ts";
import type { Sessions } from "./sessions.ts";
import { Workbench } from "./workbench.ts";

/** Past this, a workload's oldest proposal gives way to its newest. */
const MAX_PENDING = 10;

export function maintenanceOperations(
  office: Office,
  sessions: Sessions,
  updates: Updates,
): Operations<typeof MAINTENANCE_TOOLS> {
  const { settings } = office;
  const bench = new Workbench(office, sessions);

  function proposeScope(request: ScopeRequest, asker: Asker): Result<MaintenanceSession> {
    const repository = settings.repositories.find(
      ({ name }) => name === request.repository.trim().toLowerCase(),
    );
    const known = settings.repositories.map(({ name }) => name).join(", ");
    if (!repository)
      return refuse(
        "validation_failed",
        "unknown_repository",
        `There is no such repository. There are: ${known}.`,
      );
    const services: string[] = [];
    for (const component of request.services.map((name) => updates.component(name))) {
      if (!component.ok) return component;
      services.push(component.value.name);
    }
    const session = propose({ ...request, services }, repository, {
      id: newId("mnt"),
      ownerId: settings.owner.id,
      workload: asker.workload,
      policyVersion: sessions.policyVersion(repository.name),
      nowMs: Date.now(),
    });
    if (!session.ok) return session;

    const wishOf = ({ purpose, scope, limits }: MaintenanceSession): string =>
      hashJson([purpose, { ...scope, branches: [] }, limits]);
    const pending = sessions
      .open()
      .filter(({ state, requested_by }) => state === "pending" && requested_by === asker.workload);
    const same = pending.find((earlier) => wishOf(earlier) === wishOf(session.value));
    if (same) return ok(same);
    for (const oldest of pending.slice(0, 1 - MAX_PENDING))
      sessions.save(end(oldest, "revoked", "newer-proposals"), asker);
    return ok(sessions.save(session.value, asker));
  }

  function startable(id: string, asker: Asker): Result<MaintenanceSession> {
    const session = sessions.find(id, asker);
    if (!session.ok) return session;
    if (session.value.state !== "pending")
      return refuse(
        "conflict",
        "session_not_pending",
        `This session is ${session.value.state}. Any change of scope is a new proposal.`,
      );
    return sessions.open().some(({ state }) => state === "active")
      ? refuse("conflict", "another_session", "Another session is active. It has to end first.")
      : session;
  }

  function start(id: string, call: BrokerCall): Result<MaintenanceSession> {
    if (sessions.answerTo(call.callId)) return sessions.find(id, call);
    const session = startable(id, call);
    if (!session.ok) return session;
    if (hashJson(termsOf(session.value).facts) !== hashJson(call.facts))
      return refuse("conflict", "facts_changed", "This is not the scope that was approved.");
    sessions.saveCall(call.callId, id, {});
    return ok(sessions.save(activate(session.value, Date.now()), call));
  }

  async function draftDeployment(id: string, asker: Asker): Promise<Result<Rollout>> {
    const site = bench.landingSite(id, asker);
    if (!site.ok) return site;
    const { session, repository } = site.value;
    const commit = session.merged_commit;
    if (!repository.deploys)
      return outOfScope("no_target", `The manifest deploys nothing from ${repository.name}`);
    if (!isEnabled(settings, "updates"))
      return outOfScope("capability_off", "Deploying needs `updates`, which is off");
    if (!commit) return refuse("conflict", "not_merged", "This session has merged nothing.");
    const tip = await baseHead(site.value);
    if (!tip.ok) return tip;
    if (tip.value !== commit)
      return refuse(
        "conflict",
        "base_moved",
        `${repository.base} has moved past the merged commit, so deploying that could undo newer work.`,
      );
    const source = `${repository.forge}:${repository.repository}`;
    const rollout = await updates.inPlace("commit", repository.deploys, asker, { commit, source });
    if (!rollout.ok) return rollout;
    if (isSameCommit(rollout.value.from.commit, commit))
      return refuse("conflict", "no_change", "This commit is deployed already.");
    return ok({ ...rollout.value, notes: diffOf(site.value) });
  }

  return {
    "maintenance.diagnose": {
      run({ service }) {
        const component = updates.component(service);
        return component.ok ? diagnose(office, updates, component.value) : component;
      },
    },
    "maintenance.propose": { run: (request, call) => office.transact(() => proposeScope(request, call)) },
    "maintenance.start": {
      async prepare({ session_id }, asker) {
        const session = startable(session_id, asker);
        return session.ok ? ok(termsOf(session.value)) : session;
      },
      run: ({ session_id }, call) => office.transact(() => start(session_id, call)),
    },
    "maintenance.status": { run: ({ session_id }, call) => sessions.find(session_id, call) },
    "maintenance.logs": {
      run: ({ session_id, service, lines }, call) =>
        bench.read(session_id, call, "read-diagnostics", async ({ session }) => {
          const component = updates.component(service);
          return component.ok && session.scope.services.includes(component.value.name)
            ? readLog(updates, component.value, lines)
            : outOfScope("service_out_of_scope", "This scope does not include that service");
        }),
    },
    "maintenance.branch": {
      run: ({ session_id }, call) => bench.write(session_id, call, "create-branch", planBranch),
    },
    "maintenance.read": {
      run: ({ session_id, path }, call) =>
        bench.read(session_id, call, undefined, (site) => readPath(site, path)),
    },
    "maintenance.commit": {
      run: ({ session_id, message, files }, call) =>
        bench.write(session_id, call, "write-session-branch", (site) =>
          planCommit(site, call.callId, message, files),
        ),
    },
    "maintenance.checks": {
      run: ({ session_id }, call) => bench.read(session_id, call, "run-approved-tests", readChecks),
    },
    "maintenance.pull_request": {
      run: ({ session_id, title, body }, call) =>
        bench.write(session_id, call, "open-pull-request", (site) => planPullRequest(site, title, body)),
    },
    "maintenance.merge": {
      async prepare({ session_id }, asker) {
        const site = bench.landingSite(session_id, asker);
        return site.ok ? prepareMerge(site.value) : site;
      },
      run: ({ session_id }, call) =>
        bench.write(session_id, call, "merge", (site, isRetry) => planMerge(site, call.facts, isRetry)),
    },
    "maintenance.deploy": updates.launching(
      ({ session_id }, asker) => draftDeployment(session_id, asker),
      ({ session_id }, rollout) => {
        const site = bench.landingSite(session_id, rollout);
        return site.ok ? ok(sessions.save({ ...site.value.session, deployment: rollout.id })) : site;
      },
    ),
    "maintenance.finish": {
      run({ session_id }, call) {
        const session = sessions.find(session_id, call);
        return session.ok && isOpen(session.value)
          ? ok(sessions.save(end(session.value, "completed", "agent"), call))
          : session;
      },
    },
  };
}
