import * as z from "zod";
import { sha256 } from "../../crypto/hash.ts";
import { highestOf } from "../conventions.ts";
import { metadataText, readMetadata } from "../metadata.ts";
import { cleanText, type Reading } from "../notes.ts";
import type { PageContent } from "../page.ts";

/** How much of what was written must be read back. AFFiNE's import drops some, such as link titles. */
const MIN_SHARE_KEPT = 0.8;

const METADATA_KEY = /^\W{0,20}(classification|canonical[ _-]state)\b[^\w\n]{0,5}:/im;
const DRAFT_MARK = / \[draft [0-9a-f]{16}\]$/;
const CHECK_MARK = /^\[check (\w+)\] /;

/** What `read_doc` gives. */
export const Document = z.object({
  exists: z.boolean(),
  title: z.string().nullish(),
  revision: z.string().nullish(),
  markdown: z.string().nullish(),
  blocks: z.array(z.object({ flavour: z.string().nullish(), text: z.string().nullish() })).default([]),
});
export type Document = z.output<typeof Document>;

/** Pages that `pantheon verify` makes carry its namespace, and only its own stack sees them. */
export function namespaceIn(title: string): string | undefined {
  return CHECK_MARK.exec(title)?.[1];
}

/** Creation takes no idempotency key, so a draft's title carries one until it is accepted. */
export function documentTitle({ title, metadata }: PageContent, namespace: string | undefined): string {
  const { canonical_state, change_id } = metadata;
  const key =
    canonical_state === "candidate" && change_id ? ` [draft ${sha256(change_id).slice(0, 16)}]` : "";
  return `${namespace ? `[check ${namespace}] ` : ""}${title.replace(CHECK_MARK, "(check $1) ")}${key}`;
}

/** Fenced code is the one form that AFFiNE keeps letter for letter. */
export function documentText({ markdown, metadata }: PageContent): string {
  return `\`\`\`yaml\n${metadataText(metadata)}\n\`\`\`\n\n${markdown}\n`;
}

function withoutBlock(markdown: string, block: string): string {
  const at = markdown.indexOf(`\n${block}\n`);
  if (at < 0) return markdown;
  const before = markdown.slice(0, markdown.lastIndexOf("\n", at - 1) + 1);
  const after = markdown.slice(at + block.length + 1).replace(/^\s*(`{3,}|~{3,})\n*/, "");
  return cleanText(before + after);
}

/** Its first metadata block counts, and Pantheon always writes that one. A later one can only make it more secret. */
export function readDocument({ title, markdown, blocks }: Document): Reading {
  const texts = blocks
    .filter(({ flavour, text }) => flavour === "affine:code" && METADATA_KEY.test(text ?? ""))
    .map(({ text }) => cleanText(text ?? ""));
  const readings = texts.map((text) =>
    readMetadata(
      text,
      text === texts[0] ? {} : { defaults: { type: "Topic", canonical_state: "candidate" } },
    ),
  );
  const [first] = readings;
  if (!first) return { left_out: "it has no metadata block" };
  if ("restricted" in first || readings.some((read) => "restricted" in read))
    return { left_out: "it is restricted" };
  if ("flaw" in first) return first;
  const levels = readings.flatMap((read) => ("metadata" in read ? [read.metadata.classification] : []));
  return {
    content: {
      title: (title ?? "").replace(CHECK_MARK, "").replace(DRAFT_MARK, ""),
      markdown: withoutBlock(cleanText(markdown ?? ""), texts[0] ?? ""),
      metadata: { ...first.metadata, classification: highestOf(levels) },
    },
  };
}

/** Whether a page holds what was written, allowing for what AFFiNE does to Markdown. */
export function holds(page: PageContent, written: PageContent): boolean {
  const wordsIn = ({ markdown }: PageContent): Set<string> => new Set(markdown.match(/\p{L}+/gu));
  const sent = wordsIn(written);
  const { classification } = page.metadata;
  return (
    highestOf([classification, written.metadata.classification]) === classification &&
    metadataText(page.metadata) === metadataText({ ...written.metadata, classification }) &&
    sent.intersection(wordsIn(page)).size >= sent.size * MIN_SHARE_KEPT
  );
}
