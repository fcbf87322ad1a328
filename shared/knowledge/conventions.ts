import * as z from "zod";
import { word } from "../manifest/fields.ts";

export const PAGE_TYPES = [
  "Project",
  "Area",
  "Person/Organisation",
  "Topic",
  "Decision",
  "Source",
  "Procedure",
] as const;
export type PageType = (typeof PAGE_TYPES)[number];

/** From least to most secret. */
export const CLASSIFICATIONS = ["general", "private", "sensitive"] as const;
export type Classification = (typeof CLASSIFICATIONS)[number];

const CANONICAL_STATES = ["candidate", "canonical", "superseded", "archived"] as const;
const REVIEW_STATES = ["unreviewed", "reviewed", "needs-review", "contradictory"] as const;

/** Marks text from the open web. It stays on a page after the owner has accepted it. */
export const UNTRUSTED = "untrusted-external";

export const Provenance = z.object({
  source_type: z.string().min(1).max(100),
  source_id: z.string().min(1).max(500),
});
export type Provenance = z.output<typeof Provenance>;

const References = z.array(z.string().max(500)).max(1000);

export const PageMetadata = z.object({
  type: word(PAGE_TYPES),
  classification: word(CLASSIFICATIONS),
  canonical_state: word(CANONICAL_STATES),
  review_state: word(REVIEW_STATES).optional(),
  trust: word([UNTRUSTED]).optional(),
  /** People write it as a sentence, and Pantheon as a reference. */
  provenance: z.union([Provenance, z.string().max(2000)]).optional(),
  source_ids: References.optional(),
  supersedes: References.optional(),
  superseded_by: References.optional(),
  /** The last change that Pantheon made, by which a retry knows its own work. */
  change_id: z.string().max(100).optional(),
});
export type PageMetadata = z.output<typeof PageMetadata>;

export function highestOf(classifications: readonly Classification[]): Classification {
  return CLASSIFICATIONS.findLast((level) => classifications.includes(level)) ?? "sensitive";
}
