import { type FSWatcher, watch } from "node:fs";
import { reveal } from "../../shared/text/reveal.ts";
import type { Deployment } from "../deployment/deployment.ts";
import type { Started } from "../plan/plan.ts";
import { progress } from "../terminal.ts";
import { isHidden, listNotes, type NotesFolder, notesFolderOf } from "./folder.ts";
import { importNotes, remarksOn } from "./import.ts";
import { rebuild, startRebuild } from "./rebuild.ts";

/** Editors save in several steps. */
const SETTLE_MS = 150;
const MISSING_FOLDER_POLL_MS = 2000;

/**
 * Runs `sync` after each burst of edits, never twice at once. Only the folders that hold notes are
 * watched: a recursive watch would take in `.git` and every attachment too.
 */
function follow(folder: NotesFolder, signal: AbortSignal, sync: () => Promise<void>): void {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  let syncs = Promise.resolve();
  const syncIn = (ms: number): void => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      syncs = syncs.then(async () => {
        if (signal.aborted) return;
        watchAll();
        await sync();
      });
    }, ms).unref();
  };
  const watchAll = (): void => {
    const earlier = watchers;
    watchers = [];
    try {
      for (const path of listNotes(folder).folders) {
        const watcher = watch(path, (_event, name) => isHidden(name ?? "") || syncIn(SETTLE_MS));
        watchers.push(watcher.on("error", () => syncIn(MISSING_FOLDER_POLL_MS)));
      }
    } catch {
      syncIn(MISSING_FOLDER_POLL_MS);
    }
    for (const watcher of earlier) watcher.close();
  };
  watchAll();
  signal.addEventListener("abort", () => {
    for (const watcher of watchers) watcher.close();
  });
}

/** Imports and indexes once the stack runs and, under `dev`, after each edit. Nothing here stops a start. */
export async function keepInStep(
  deployment: Deployment,
  { api, following }: Started,
  isIndexed: boolean,
): Promise<void> {
  const folder = notesFolderOf(deployment);
  const { pages, search } = deployment.manifest.knowledge ?? {};
  const isEmbedded = pages?.type === "embedded" && search?.type === "embedded";
  let said = new Set<string>();

  const run = async (isFirst: boolean): Promise<string[]> => {
    const report = folder && (await importNotes(folder, api));
    const remarks = report ? remarksOn(report) : [];
    if (!isIndexed || (!isFirst && report?.changed === 0)) return remarks;
    // An upstream may take long, or be down.
    if (!isEmbedded) return startRebuild(api).then(() => remarks);
    const { problems } = (await rebuild(api)).generation;
    const outcome =
      "The search index is not updated until that is put right. The last good one, if any, keeps serving.";
    return problems ? [...remarks, ...problems.map(reveal), outcome] : remarks;
  };
  const sync = async (isFirst: boolean): Promise<void> => {
    const remarks = new Set(await run(isFirst).catch((error: Error) => [error.message]));
    if (!following?.aborted) for (const remark of remarks.difference(said)) progress(remark);
    said = remarks;
  };

  // Watching starts first, so that no edit falls between the import and the watch.
  const started = Promise.withResolvers<void>();
  if (folder && following) follow(folder, following, () => started.promise.then(() => sync(false)));
  await sync(true);
  started.resolve();
}
