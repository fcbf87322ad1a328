import { existsSync, statSync } from "node:fs";
import { hashJson, sha256 } from "../../shared/crypto/hash.ts";
import { NOTE_READER_VERSION, type Reading, readNote } from "../../shared/knowledge/notes.ts";
import { MAX_PAGE_BYTES } from "../../shared/knowledge/page.ts";
import type { ImportOutcome, NoteImport } from "../../shared/knowledge/service.ts";
import { reveal } from "../../shared/text/reveal.ts";
import { CliError } from "../command.ts";
import { readText } from "../files.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { progressBar, shellWord } from "../terminal.ts";
import { listNotes, type NotesFolder } from "./folder.ts";

const BATCH_NOTES = 500;
const BATCH_BYTES = 2_000_000;

interface ImportReport {
  /** How many files were new, changed or gone. */
  changed: number;
  malformed: string[];
  leftOut: string[];
  conflicts: string[];
}

function textOf(file: string): string | Reading {
  try {
    return statSync(file).size > MAX_PAGE_BYTES
      ? { left_out: `it is over ${MAX_PAGE_BYTES} bytes` }
      : readText(file);
  } catch (error) {
    const message =
      error instanceof CliError
        ? "it is not UTF-8. Save it as UTF-8"
        : `it cannot be read (${(error as { code?: string }).code})`;
    return { flaw: { field: "text", message } };
  }
}

/** Sends what differs from the last import. With `revert`, just that file is sent, and it wins any conflict. */
export async function importNotes(
  folder: NotesFolder,
  api: ConsoleClient,
  revert?: string,
): Promise<ImportReport> {
  // A drive that is not mounted must not look like a folder that was emptied.
  if (!existsSync(folder.root))
    throw new CliError(`The notes folder ${folder.root} does not exist. Nothing was imported.`);
  const known = new Map(await api.get<[string, string][]>("/api/pages/digests"));
  const { files } = listNotes(folder);
  if (revert !== undefined && !files.has(revert) && !known.has(revert))
    throw new CliError(`There is no note ${revert}. Give its path within ${folder.root}.`);
  const isWanted = (path: string): boolean => path === (revert ?? path);

  const report: ImportReport = { changed: 0, malformed: [], leftOut: [], conflicts: [] };
  const removed = [...known.keys()].filter((path) => !files.has(path) && isWanted(path));
  const notes: NoteImport["notes"] = [];
  let bytes = 0;
  const send = async (): Promise<void> => {
    const batch = { notes: notes.splice(0), removed: removed.splice(0), overwrite: revert !== undefined };
    bytes = 0;
    report.changed += batch.notes.length + batch.removed.length;
    report.conflicts.push(...(await api.post<ImportOutcome>("/api/pages/import", batch)).conflicts);
  };

  const basis = hashJson([NOTE_READER_VERSION, folder.rules]);
  for (const [done, [path, file]] of [...files].filter(([path]) => isWanted(path)).entries()) {
    const text = textOf(file);
    const digest = typeof text === "string" ? sha256(basis + text).slice(0, 32) : "unread";
    if (revert === undefined && known.get(path) === digest) continue;
    const reading = typeof text === "string" ? readNote(path, text, folder.rules) : text;
    if ("flaw" in reading) report.malformed.push(`${path}: ${reading.flaw.field}: ${reading.flaw.message}`);
    if ("left_out" in reading) report.leftOut.push(`${path}: left out, because ${reading.left_out}`);
    notes.push({ path, digest, reading });
    bytes += "content" in reading ? String(text).length : 0;
    if (notes.length < BATCH_NOTES && bytes < BATCH_BYTES) continue;
    await send();
    progressBar("importing", done, files.size);
  }
  if (report.changed > 0) progressBar("importing", files.size, files.size);
  if (notes.length + removed.length > 0) await send();
  return report;
}

/** What the owner should know of an import, one line for each note. */
export function remarksOn({ malformed, leftOut, conflicts }: ImportReport): string[] {
  const conflictLines = conflicts.map(
    (path) =>
      `${path}: conflict: the page was changed in Pantheon, and is not overwritten. Get that version with \`pantheon pages export DIR\`, or drop it with \`pantheon pages revert ${shellWord(path)}\``,
  );
  return [...leftOut, ...conflictLines, ...malformed].map(reveal);
}
