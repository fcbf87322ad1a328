import type { Problem } from "./fields.ts";
import type { Manifest } from "./manifest.ts";

export const brokerFields = {};

export function brokerProblems(_manifest: Manifest): Problem[] {
  return [];
}
