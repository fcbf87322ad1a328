import * as z from "zod";
import { PositiveDuration, type Problem } from "./fields.ts";
import type { Manifest } from "./manifest.ts";

export const Retention = z.strictObject({
  records: PositiveDuration.prefault("730d"),
  arguments: PositiveDuration.prefault("30d"),
  results: PositiveDuration.prefault("7d"),
  transcripts: PositiveDuration.prefault("90d"),
  captures: PositiveDuration.prefault("90d"),
});

/** In milliseconds. */
export type Retention = z.output<typeof Retention>;

export const auditFields = { retention: Retention.prefault({}) };

export function auditProblems(_manifest: Manifest): Problem[] {
  return [];
}
