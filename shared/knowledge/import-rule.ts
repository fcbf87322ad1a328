import { highestOf } from "./conventions.ts";
import type { Reading } from "./notes.ts";
import { type PageHead, revisionOf } from "./page.ts";

type ImportVerdict =
  /** The page becomes what the file says. */
  | "take"
  /** Only Pantheon's side has changed. */
  | "keep"
  | "conflict"
  /** A conflict in which the file may be the more secret, so nobody reads the page until it is settled. */
  | "withhold";

/** `imported` is the revision that the file had when it was last taken. No `reading` means that it is gone. */
export function judgeImport(
  page: PageHead | undefined,
  imported: string | undefined,
  reading: Reading | undefined,
): ImportVerdict {
  if (!page || page.revision === imported) return "take";
  if (!reading) return page.trashed ? "keep" : "conflict";
  if (!("content" in reading)) return "withhold";
  const revision = revisionOf(reading.content);
  if (revision === imported) return "keep";
  if (revision === page.revision) return "take";
  const { classification } = page.metadata;
  const highest = highestOf([classification, reading.content.metadata.classification]);
  return highest === classification ? "conflict" : "withhold";
}
