import { UpstreamFailure } from "../../../shared/broker/json-api.ts";
import { judgeChecks } from "../../../shared/broker/maintenance/checks.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import type { Json } from "../../../shared/json/canonical.ts";
import { SECOND_MS } from "../../../shared/platform/time.ts";
import type { Prepared } from "../../../shared/tools/connector.ts";
import { BRANCH_MOVED, baseHead } from "./branch-work.ts";
import type { Effect, Site, WritePlan } from "./workbench.ts";

/** By now the approval is spent, so a forge that has just begun to look for conflicts again is waited for. */
const MERGEABLE_WAITS_MS = [SECOND_MS, 3 * SECOND_MS, 9 * SECOND_MS];

const NO_PULL_REQUEST = refuse(
  "conflict",
  "no_pull_request",
  "Open the pull request first, with maintenance.pull_request.",
);
const NOT_OPEN = refuse(
  "conflict",
  "pull_request_closed",
  "The pull request is closed, merged or aimed at another branch.",
);
/** Gitea says the same while it is still looking, so an approved merge waits and does not fail. */
const NOT_MERGEABLE = refuse(
  "connector_unavailable",
  "not_mergeable",
  "The forge finds a conflict, or has not finished looking for one.",
);
const CHANGED = refuse("conflict", "facts_changed", "What was approved no longer holds. Nothing was merged.");

type MergeFacts = {
  repository: string;
  pull_request: number;
  head: string;
  base: string;
  checks: string[];
  method: string;
};

export function diffOf(site: Site): string {
  const changed = site.changes().filter(({ patch }) => patch !== "");
  return changed.map(({ path, patch }) => `--- ${path}\n+++ ${path}\n${patch}`).join("\n");
}

/** Only the broker's own last commit is ever merged, so the diff that it has kept is the whole change. */
export async function prepareMerge(site: Site): Promise<Result<Prepared>> {
  const { session, repository, forge, branch } = site;
  const { head, pull_request } = session;
  if (!head || !pull_request) return NO_PULL_REQUEST;
  const [pull, tip, base, reports] = await Promise.all([
    forge.pullRequest(pull_request.number),
    forge.head(branch),
    baseHead(site),
    forge.checks(head),
  ]);
  if (pull.state !== "open" || pull.base.ref !== repository.base) return NOT_OPEN;
  if (tip !== head) return BRANCH_MOVED;
  if (!base.ok) return base;
  const { passed, checks } = judgeChecks(repository.checks, reports);
  if (!passed) {
    const states = checks.map(({ name, state }) => `${name} is ${state}`).join(", ");
    return refuse(
      "conflict",
      "checks_not_passed",
      `The required checks have not passed on ${head}: ${states}.`,
    );
  }
  if (pull.mergeable === false) return NOT_MERGEABLE;
  const facts: MergeFacts = {
    repository: `${repository.forge}:${repository.repository}`,
    pull_request: pull.number,
    head,
    base: base.value,
    checks: repository.checks,
    method: repository.merge,
  };
  const lines = [
    `Merge pull request ${pull.number} of ${repository.repository} into ${repository.base}. Deploying is not included.`,
    `Head: ${head}`,
    `Base: ${base.value}`,
    `Passed on that head: ${repository.checks.join(", ")}`,
    `Files: ${site
      .changes()
      .flatMap(({ path, patch }) => (patch ? JSON.stringify(path) : []))
      .join(", ")}`,
  ];
  return ok({ facts, summary: lines.join("\n"), preview: diffOf(site) });
}

/** No forge can bind a merge to a base commit, so the merge's parent is looked at afterwards. */
async function mergedEffect(
  { forge }: Site,
  { pull_request, head, base }: MergeFacts,
): Promise<Effect | undefined> {
  const pull = await forge.pullRequest(pull_request);
  if (!pull.merged || !pull.merge_commit_sha) return undefined;
  const { sha, parent } = await forge.readCommit(pull.merge_commit_sha);
  const isAsApproved = parent === base && pull.head.sha === head;
  return {
    answer: { merged_commit: sha, as_approved: isAsApproved },
    session: { merged_commit: sha },
    race: isAsApproved
      ? undefined
      : `pull request ${pull_request} was merged, but not with the commits that you approved. It will not be deployed.`,
  };
}

export async function planMerge(site: Site, facts: Json, isRetry: boolean): Promise<WritePlan> {
  const approved = facts as MergeFacts;
  const earlier = isRetry && (await mergedEffect(site, approved));
  if (earlier) return ok(earlier);
  let now = await prepareMerge(site);
  for (const waitMs of MERGEABLE_WAITS_MS) {
    if (now !== NOT_MERGEABLE) break;
    await scheduler.wait(waitMs);
    now = await prepareMerge(site);
  }
  if (!now.ok) return now;
  if (hashJson(now.value.facts) !== hashJson(approved)) return CHANGED;
  return ok(async () => {
    await site.forge.merge(approved.pull_request, approved.head, approved.method);
    // The merge has been sent, so no later failure may pass for a refusal.
    const effect = await mergedEffect(site, approved).catch(() => undefined);
    if (!effect) throw new UpstreamFailure("The forge");
    return effect;
  });
}
