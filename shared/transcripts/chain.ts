import * as z from "zod";
import { hashJson } from "../crypto/hash.ts";

/** What the first manifest follows, and what the checkpoint starts at. */
export const NO_MANIFEST = "0".repeat(64);

export const Sha256 = z.string().regex(/^[0-9a-f]{64}$/, "give the hash exactly as the manifest has it");

export const ManifestObject = z.strictObject({
  object_hash: Sha256,
  source_class: z.string(),
  owner_reference: z.string(),
  session_reference: z.string(),
  source_revision: z.string(),
});
export type ManifestObject = z.infer<typeof ManifestObject>;

export const TranscriptManifest = z.strictObject({
  schema: z.literal("pantheon.transcript-manifest.v1"),
  sequence: z.int().positive(),
  previous_manifest_hash: Sha256,
  objects: z.array(ManifestObject).min(1),
  manifest_hash: Sha256,
});
export type TranscriptManifest = z.infer<typeof TranscriptManifest>;

export type ChainHead = Pick<TranscriptManifest, "sequence" | "manifest_hash">;

export const EMPTY_CHAIN: ChainHead = { sequence: 0, manifest_hash: NO_MANIFEST };

export function nextManifest(head: ChainHead, objects: ManifestObject[]): TranscriptManifest {
  const body = {
    schema: "pantheon.transcript-manifest.v1",
    sequence: head.sequence + 1,
    previous_manifest_hash: head.manifest_hash,
    objects,
  } as const;
  return { ...body, manifest_hash: hashJson(body) };
}

/** Whether the manifest is intact, and comes directly after `head`. */
export function follows(manifest: TranscriptManifest, head: ChainHead): boolean {
  return hashJson(manifest) === hashJson(nextManifest(head, manifest.objects));
}
