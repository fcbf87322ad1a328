import type { Problem } from "./fields.ts";
import type { Manifest } from "./manifest.ts";

export const transcriptFields = {};

export function transcriptProblems(_manifest: Manifest): Problem[] {
  return [];
}
