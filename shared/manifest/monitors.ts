import type { Problem } from "./fields.ts";
import type { Manifest } from "./manifest.ts";

export const monitorFields = {};

export function monitorProblems(_manifest: Manifest): Problem[] {
  return [];
}
