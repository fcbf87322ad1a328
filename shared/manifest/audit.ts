import * as z from "zod";
import { PositiveDuration, type Problem, Quoted, SecretName, upstreamFields } from "./fields.ts";
import type { Manifest } from "./manifest.ts";

export const Retention = z.strictObject({
  records: PositiveDuration.prefault("730d").describe("Audit records"),
  requests: PositiveDuration.prefault("30d").describe("How long an ended call's request id stays spent"),
  arguments: PositiveDuration.prefault("30d").describe("An ended call's frozen arguments"),
  results: PositiveDuration.prefault("7d").describe("An ended call's result"),
  transcripts: PositiveDuration.prefault("90d"),
  captures: PositiveDuration.prefault("90d"),
});

/** In milliseconds. */
export type Retention = z.output<typeof Retention>;

const Grafana = z.strictObject({
  ...upstreamFields,
  url: upstreamFields.url.describe("The whole push address, ending in /loki/api/v1/push"),
  user: z.union([Quoted, z.int()]).transform(String).describe("The numeric user of the stack's Loki"),
  secret: SecretName,
  timeout: PositiveDuration.prefault("20s"),
  labels: z.record(z.string().regex(/^[a-zA-Z_]\w*$/), Quoted).default({}),
});

const PERIODS: Record<string, string> = { daily: "1d", weekly: "7d" };

const Digest = z
  .preprocess((input) => PERIODS[String(input).trim().toLowerCase()] ?? input, PositiveDuration)
  .describe("How often the owner is sent a summary: weekly, daily or a duration");

export const auditFields = {
  retention: Retention.prefault({}),
  audit: z.strictObject({ grafana: Grafana.optional(), digest: Digest.optional() }).prefault({}),
};

export function auditProblems(manifest: Manifest): Problem[] {
  return manifest.audit.digest !== undefined && !manifest.signal
    ? [{ path: ["audit", "digest"], message: "the digest goes by Signal, so add a `signal` section" }]
    : [];
}
