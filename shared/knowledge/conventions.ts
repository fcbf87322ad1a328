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

/** From least to most secret. */
export const CLASSIFICATIONS = ["general", "private", "sensitive"] as const;
export type Classification = (typeof CLASSIFICATIONS)[number];

export const PageMetadata = z.object({
  type: word(PAGE_TYPES),
  classification: word(CLASSIFICATIONS),
  canonical_state: word(["candidate", "canonical", "superseded", "archived"]),
  review_state: word(["unreviewed", "reviewed", "needs-review", "contradictory"]).optional(),
  provenance: z.object({ source_type: z.string().max(100), source_id: z.string().max(500) }).optional(),
});
export type PageMetadata = z.output<typeof PageMetadata>;

export function highestOf(classifications: readonly Classification[]): Classification {
  return CLASSIFICATIONS.findLast((level) => classifications.includes(level)) ?? "sensitive";
}
