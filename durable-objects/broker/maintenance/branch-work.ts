import type { Commit, FileChange, PullRequest } from "../../../shared/broker/forges/forge.ts";
import { judgeChecks } from "../../../shared/broker/maintenance/checks.ts";
import { forbidden } from "../../../shared/broker/maintenance/paths.ts";
import { checkPath } from "../../../shared/broker/maintenance/session.ts";
import { isFolder, Snapshot, withoutSecrets } from "../../../shared/broker/maintenance/snapshot.ts";
import { NOT_FOUND, TOO_LARGE } from "../../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import { textDiff } from "../../../shared/text/diff.ts";
import type { Change } from "./sessions.ts";
import type { Effect, Site, WritePlan } from "./workbench.ts";

/** The owner reads all of it before a merge. */
const MAX_CHANGED_FILES = 50;
const MAX_DIFF_LENGTH = 400_000;

const NO_BRANCH = refuse("conflict", "no_branch", "Create the branch first, with maintenance.branch.");
const TOO_MUCH = refuse(
  "validation_failed",
  TOO_LARGE,
  `One session changes at most ${MAX_CHANGED_FILES} files, with a diff of at most ${MAX_DIFF_LENGTH} characters.`,
);
export const BRANCH_MOVED = refuse(
  "conflict",
  "branch_moved",
  "The branch holds a commit that is not this session's, or is gone. Nothing was done.",
);

export async function baseHead({ forge, repository }: Site): Promise<Result<string>> {
  const sha = await forge.head(repository.base);
  return sha
    ? ok(sha)
    : refuse("conflict", "no_base", `The forge shows no branch ${repository.base} in ${repository.name}.`);
}

export async function planBranch(site: Site, isRetry: boolean): Promise<WritePlan> {
  const { session, forge, branch } = site;
  const effect = (head: string): Effect => ({ answer: { branch, head }, session: { head } });
  if (session.head) return ok(effect(session.head));
  const existing = await forge.head(branch);
  if (existing) return isRetry ? ok(effect(existing)) : BRANCH_MOVED;
  const base = await baseHead(site);
  if (!base.ok) return base;
  return ok(async () => {
    await forge.createBranch(branch, base.value);
    return effect(base.value);
  });
}

export async function readPath(site: Site, path: string): Promise<Result<object>> {
  const { session, repository, forge } = site;
  const allowed = checkPath(path, "read", session.scope.paths, repository);
  if (!allowed.ok) return allowed;
  const commit = session.head ? ok(session.head) : await baseHead(site);
  if (!commit.ok) return commit;
  const snapshot = new Snapshot(forge, commit.value);
  const entry = await snapshot.find(path);
  if (!entry.ok) return entry;
  if (!entry.value) return refuse("validation_failed", NOT_FOUND, `There is nothing at ${path}.`);
  if (!isFolder(entry.value)) {
    const text = await snapshot.text(path, entry.value);
    return text.ok ? ok({ path, commit: commit.value, content: text.value }) : text;
  }
  if (!path.endsWith("/"))
    return refuse("validation_failed", "not_a_file", `${path} is a folder. End it with a slash.`);
  const listed = await snapshot.list(entry.value.sha);
  if (!listed.ok) return listed;
  const entries = listed.value.map((child) => `${path}${child.path}${isFolder(child) ? "/" : ""}`);
  return ok({
    path,
    commit: commit.value,
    entries: entries.filter((child) => !forbidden(child, "read", [])),
  });
}

type FileInput = Pick<FileChange, "path" | "content">;

function checkFiles({ session, repository }: Site, files: FileInput[]): Result {
  for (const file of files) {
    const { path } = file;
    const allowed = checkPath(path, "write", session.scope.paths, repository);
    if (!allowed.ok) return allowed;
    const clashes = files.some((other) => other !== file && `${other.path}/`.startsWith(`${path}/`));
    if (path.endsWith("/") || clashes)
      return refuse("validation_failed", "invalid_path", `${path} is a folder, or is named twice.`);
  }
  return ok(null);
}

function patchOf(original: string | null, content: string | null): string {
  if (original === content) return "";
  const event = original === null ? "@@ new file @@\n" : content === null ? "@@ deleted @@\n" : "";
  return event + textDiff(original ?? "", content ?? "");
}

/** What these files would change at the session's head, for the forge and for the owner. */
async function changesOf(
  site: Site,
  head: string,
  files: FileInput[],
): Promise<Result<(FileChange & Change)[]>> {
  const snapshot = new Snapshot(site.forge, head);
  const all = new Map(site.changes().map((change) => [change.path, change]));
  const changes: (FileChange & Change)[] = [];
  for (const { path, content } of files) {
    const found = await snapshot.find(path);
    if (!found.ok) return found;
    const existing = found.value;
    const before = existing ? await snapshot.text(path, existing) : ok(null);
    if (!before.ok) return before;
    if (before.value === content) continue;
    const after = await withoutSecrets(path, content ?? "");
    if (!after.ok) return after;
    const { original } = all.get(path) ?? { original: before.value };
    const change = { path, content, existing, original, patch: patchOf(original, content) };
    changes.push(change);
    all.set(path, change);
  }
  if (changes.length === 0)
    return refuse("conflict", "no_change", "The branch is like this already. Nothing was done.");
  const length = [...all.values()].reduce((sum, { patch }) => sum + patch.length, 0);
  return all.size > MAX_CHANGED_FILES || length > MAX_DIFF_LENGTH ? TOO_MUCH : ok(changes);
}

export async function planCommit(
  site: Site,
  callId: string,
  text: string,
  files: FileInput[],
): Promise<WritePlan> {
  const { session, forge, branch } = site;
  const allowed = checkFiles(site, files);
  if (!allowed.ok) return allowed;
  const parent = session.head;
  if (!parent) return NO_BRANCH;
  const changes = await changesOf(site, parent, files);
  if (!changes.ok) return changes;

  // The trailer is how a retry knows its own commit.
  const trailer = `Pantheon-Call: ${callId}`;
  const effect = (commit: Commit): Effect => ({
    answer: { branch, head: commit.sha },
    session: { head: commit.sha },
    changes: changes.value,
    race: commit.parent === parent ? undefined : `somebody else committed to ${branch}.`,
  });
  const tip = await forge.head(branch);
  if (tip !== parent) {
    const commit = tip ? await forge.readCommit(tip) : undefined;
    return commit?.message.trimEnd().endsWith(trailer) ? ok(effect(commit)) : BRANCH_MOVED;
  }
  const message = `${text}\n\nPantheon-Session: ${session.session_id}\n${trailer}`;
  return ok(async () => effect(await forge.commit({ branch, parent, message, changes: changes.value })));
}

export async function readChecks({ session: { head }, repository, forge }: Site): Promise<Result<object>> {
  return head ? ok({ head, ...judgeChecks(repository.checks, await forge.checks(head)) }) : NO_BRANCH;
}

export async function planPullRequest(site: Site, title: string, text: string): Promise<WritePlan> {
  const { session, repository, forge, branch } = site;
  if (site.changes().length === 0) return refuse("conflict", "no_commit", "Commit something first.");
  const effect = ({ number, html_url }: PullRequest): Effect => {
    const pull_request = { number, url: html_url };
    return { answer: pull_request, session: { pull_request } };
  };
  const existing = await forge.findPullRequest(repository.base, branch);
  if (existing) return ok(effect(existing));
  // Indented, the agent's words stay text: they mention nobody and load no image.
  const body = `Opened by ${session.requested_by} in maintenance session ${session.session_id}.\n\n${text.replace(/^/gm, "    ")}`;
  return ok(async () =>
    effect(await forge.openPullRequest({ title, body, head: branch, base: repository.base })),
  );
}
