import { sha256 } from "../../crypto/hash.ts";
import type { Page } from "../page.ts";
import { type Block, normalize } from "./normalizer.ts";

/** Raise it with any change to the chunks of a page, or to the terms that they are found by. */
export const CHUNKER_VERSION = "1";

export const CHUNK_LENGTH = 1200;

/** Code stays whole up to here, which an embedder still takes. */
export const MAX_CODE_LENGTH = 6000;

const MAX_TITLE_LENGTH = 200;

/** A heading starts a new chunk, unless that would leave one as short as this behind. */
const MIN_SECTION_LENGTH = 300;

export interface Chunk {
  chunk_id: string;
  content_hash: string;
  /** Its first line is the page's title. */
  text: string;
}

/** Cuts at a line, a sentence or a word if it can, and never inside a character. */
function* pieces(text: string, length: number): Generator<string> {
  let start = 0;
  while (text.length - start > length) {
    const window = text.slice(start, start + length);
    const pause = ["\n", ". ", "。", " "]
      .map((mark) => window.lastIndexOf(mark))
      .find((at) => at > length / 2);
    const end = pause === undefined ? length - Number(/[\ud800-\udbff]$/.test(window)) : pause + 1;
    yield window.slice(0, end).trim();
    start += end;
  }
  yield start === 0 ? text : text.slice(start).trim();
}

function oneLine(text: string): string {
  return text.slice(0, MAX_TITLE_LENGTH).replace(/\s+/g, " ").trim().toWellFormed();
}

function bodiesOf(blocks: Block[]): string[] {
  const bodies: string[] = [];
  let body = "";
  let heading = "";
  for (const { kind, text } of blocks) {
    if (kind === "heading") heading = "";
    for (const piece of pieces(text, kind === "code" ? MAX_CODE_LENGTH : CHUNK_LENGTH)) {
      const isFull = kind === "heading" || body.length + piece.length > CHUNK_LENGTH;
      if (isFull && body.length > MIN_SECTION_LENGTH) {
        bodies.push(body);
        // A section that runs on is still found by its heading.
        body = heading;
      }
      body = body ? `${body}\n${piece}` : piece;
    }
    if (kind === "heading") heading = oneLine(text);
  }
  return [...bodies, body];
}

export function chunksOf({
  page_id,
  revision,
  title,
  markdown,
  front_matter,
}: Omit<Page, "trashed">): Chunk[] {
  const blocks = normalize(markdown);
  if (blocks[0]?.kind === "heading" && blocks[0].text === title) blocks.shift();
  if (front_matter) blocks.push({ kind: "prose", text: front_matter });
  return bodiesOf(blocks).map((body, ordinal) => {
    const text = `${oneLine(title)}\n${body}`.trimEnd();
    const content_hash = sha256(text);
    const chunk_id = `chunk_${sha256(`${page_id} ${revision} ${ordinal} ${content_hash}`).slice(0, 32)}`;
    return { chunk_id, content_hash, text };
  });
}
