import * as z from "zod";
import { sha256 } from "../crypto/hash.ts";
import { type MetadataRules, metadataText, readMetadata } from "./metadata.ts";
import { Flaw, PageContent } from "./page.ts";

/** Raise it when `readNote` would read the same file differently, so that each is imported again. */
export const NOTE_READER_VERSION = 1;

const FRONT_MATTER = /^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$/ms;
const MAX_TITLE_LENGTH = 2000;
const OPENING_LINES = 30;
const STRAY_CLASSIFICATION =
  /^[^\w\n]{0,20}(classification|sensitivity)[^\w\n]{1,20}(general|private|sensitive|restricted)\b/im;

/** What one Markdown file amounts to. One that is `left_out` is no page, and fails nothing. */
export const Reading = z.union([
  z.object({ content: PageContent }),
  z.object({ flaw: Flaw }),
  z.object({ left_out: z.string() }),
]);
export type Reading = z.output<typeof Reading>;

/** The same text, whichever system's line endings and accents it was saved with. */
export function cleanText(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/^(?:\ufeff|[ \t]*\n)+/, "")
    .trimEnd()
    .toWellFormed()
    .normalize("NFC");
}

/** `path` is relative to the notes folder, with forward slashes. */
export function pageIdOf(path: string): string {
  return `page_${sha256(path.normalize("NFC")).slice(0, 20)}`;
}

export function readNote(path: string, written: string, rules: MetadataRules): Reading {
  if (written.includes("\0"))
    return { flaw: { field: "text", message: "it holds a NUL character, as UTF-16 does. Save it as UTF-8" } };
  const text = cleanText(written);
  const [front = "", yaml = ""] = (/^---[ \t]*\n/.test(text) && FRONT_MATTER.exec(text)) || [];
  // Text between two rules at the top of a note is not front matter.
  const hasFront = text.startsWith(front) && (yaml.trim() === "" || /[:=：]|classification/i.test(yaml));
  const read = readMetadata(hasFront ? yaml.replaceAll("\u00a0", " ") : "", rules);
  if ("restricted" in read) return { left_out: "it is restricted" };
  if ("flaw" in read) return read;

  const markdown = cleanText(hasFront ? text.slice(front.length) : text);
  const opening = markdown.split("\n", OPENING_LINES).join("\n");
  if (!read.statesClassification && STRAY_CLASSIFICATION.test(opening)) {
    const message = 'it stands outside the front matter. Put it between two "---" lines at the very top';
    return { flaw: { field: "classification", message } };
  }
  const heading = /^# +(.+)/.exec(markdown)?.[1]?.trim();
  const name = path.slice(path.lastIndexOf("/") + 1).replace(/\.\w+$/, "");
  const title = (read.title || heading || name.normalize("NFC"))
    .slice(0, MAX_TITLE_LENGTH)
    .toWellFormed()
    .trim();
  return { content: { title, markdown, metadata: read.metadata, front_matter: read.otherKeys || undefined } };
}

/** A page as a Markdown file, which `readNote` reads back as the same page. */
export function noteText({ title, markdown, metadata, front_matter }: PageContent): string {
  const front = [front_matter, metadataText(metadata, title)].filter(Boolean).join("\n");
  return `---\n${front}\n---\n\n${markdown}\n`;
}
