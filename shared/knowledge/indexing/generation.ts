import * as z from "zod";
import { sha256 } from "../../crypto/hash.ts";
import type { Classification } from "../conventions.ts";
import type { Surveyed } from "../page.ts";
import { CHUNKER_VERSION, type Chunk } from "./chunker.ts";
import { NORMALIZER_VERSION } from "./normalizer.ts";

export const Generation = z.object({
  schema: z.literal("pantheon.index-generation.v1"),
  generation_id: z.string(),
  created_at: z.string(),
  affine_snapshot: z.string(),
  normalizer_version: z.string(),
  chunker_version: z.string(),
  page_count: z.int(),
  chunk_count: z.int(),
  manifest_hash: z.string(),
  validation: z.object({
    references_valid: z.boolean(),
    classifications_valid: z.boolean(),
    read_back_passed: z.boolean(),
    representative_queries_passed: z.boolean(),
  }),
  status: z.enum(["staged", "active", "previous", "failed", "retired"]),
  /** Why it failed. */
  problems: z.array(z.string()).optional(),
});
export type Generation = z.output<typeof Generation>;

const PHASES = ["listing", "reading", "confirming", "storing", "validating"] as const;
export type Phase = (typeof PHASES)[number];

export interface IndexStatus {
  building?: { phase: Phase; done: number; total: number };
  /** The last build that ended. If it found the sources unchanged, `generation` is the active one. */
  last?: { ticket: number; unchanged: boolean; generation: Generation };
  /** Newest first. */
  generations: Generation[];
}

export const VERSIONS = { normalizer_version: NORMALIZER_VERSION, chunker_version: CHUNKER_VERSION };

/** Names one state of the pages. `entries` are in the order of their ids. */
export function snapshotOf(entries: Surveyed[]): string {
  const lines = entries.map((entry) => `${entry.page_id} ${"flaw" in entry ? "malformed" : entry.revision}`);
  return `snapshot_${sha256(lines.join("\n"))}`;
}

/** One page's line of the manifest. */
export function sourceHash(
  page: { page_id: string; revision: string; classification: Classification },
  chunks: Chunk[],
): string {
  const hashes = chunks.map(({ chunk_id, content_hash }) => `${chunk_id} ${content_hash}`);
  return sha256([page.page_id, page.revision, page.classification, ...hashes].join("\n"));
}

export function manifestHash(sourceHashes: string[]): string {
  return sha256([NORMALIZER_VERSION, CHUNKER_VERSION, ...sourceHashes].join("\n"));
}

export function flawsIn(entries: Surveyed[]): string[] {
  return entries
    .flatMap((entry) =>
      "flaw" in entry ? [`${entry.page}: ${entry.flaw.field}: ${entry.flaw.message}`] : [],
    )
    .sort();
}
