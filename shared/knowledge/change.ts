import * as z from "zod";
import { sha256 } from "../crypto/hash.ts";
import { textDiff } from "../text/diff.ts";
import { CLASSIFICATIONS, Provenance } from "./conventions.ts";
import { noteText } from "./notes.ts";
import type { PageContent } from "./page.ts";

export const Change = z.object({
  schema: z.literal("pantheon.affine-change.v1"),
  change_id: z.string(),
  workspace_id: z.string(),
  page_id: z.string(),
  /** Null for a new draft. */
  expected_revision: z.string().nullable(),
  mode: z.enum([
    "create-review-draft",
    "accept-review-draft",
    "reject-review-draft",
    "update-canonical",
    "supersede",
    "trash",
  ]),
  provenance: Provenance,
  diff_reference: z.string(),
  classification: z.enum(CLASSIFICATIONS),
  idempotency_key: z.string(),
});
export type Change = z.output<typeof Change>;

/** Metadata is part of the diff. The change's own id is not, because the owner approves before it is known. */
export function pageDiff(before: PageContent | undefined, after: PageContent): string {
  const shown = (page: PageContent): string =>
    noteText({ ...page, metadata: { ...page.metadata, change_id: undefined } }).trimEnd();
  return before ? textDiff(shown(before), shown(after)) : `+${shown(after).replaceAll("\n", "\n+")}`;
}

export function diffReference(diff: string): string {
  return `diff_${sha256(diff)}`;
}
