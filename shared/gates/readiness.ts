import * as z from "zod";

export const CheckResult = z.object({
  name: z.string(),
  kind: z.enum(["positive", "negative", "restart", "retry", "probe"]),
  expected: z.json(),
  actual: z.json(),
  passed: z.boolean(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** `attested` means that the upstream cannot report its version, so the pin is the operator's word. */
export const PinResult = z.object({
  component: z.string(),
  pin: z.string(),
  basis: z.enum(["reported", "attested"]),
});
export type PinResult = z.infer<typeof PinResult>;

export const Evidence = z.object({
  schema: z.literal("pantheon.evidence.v1"),
  evidence_id: z.string(),
  recorded_at: z.string(),
  environment: z.string(),
  capability: z.string(),
  versions: z.object({ pantheon: z.string(), contract: z.string(), components: z.array(PinResult) }),
  /** Covers the versions and the configuration that matters to this capability. */
  configuration_hash: z.string(),
  checks: z.array(CheckResult),
  verdict: z.enum(["passed", "failed"]),
  seal: z.string(),
});
export type Evidence = z.infer<typeof Evidence>;

export const Readiness = z.object({
  schema: z.literal("pantheon.integration-readiness.v1"),
  contract: z.string(),
  contract_version: z.string(),
  classification: z.enum(["pantheon-custom-adapter", "optional-experimental"]),
  upstream: z.object({ product: z.string(), version: z.string() }),
  implementation_reference: z.string(),
  enabled: z.boolean(),
  authority_reviewed: z.boolean(),
  failure_behavior_tested: z.boolean(),
  restart_tested: z.boolean(),
  acceptance_evidence: z.array(z.string()),
  known_gaps: z.array(z.string()),
  last_reviewed_at: z.string().nullable(),
  /** Written by `enable` with the deployment's key. Without it, `enabled: true` counts for nothing. */
  seal: z.string().optional(),
  disabled_by_operator: z.boolean().optional(),
});
export type Readiness = z.infer<typeof Readiness>;

type Maturity = "Reference design" | "Implemented" | "Verified";

export interface CapabilityStatus extends Readiness {
  configured: boolean;
  maturity: Maturity;
  pins: Record<string, string>;
  /** For an optional capability: what the contracts ask before it may be enabled. */
  gate?: string;
  blocked_by: string[];
  next_command: string | null;
}
