import * as z from "zod";
import type { LedgerStatus } from "../calls/service.ts";
import type { CapabilityName } from "../gates/capabilities.ts";

export interface Health {
  revision: string;
  capabilities: CapabilityName[];
  ledgers: LedgerStatus[];
}

export const KeyRequestBody = z.strictObject({
  workload: z.string(),
  kind: z.enum(["signing", "token"]),
  certificate: z
    .string()
    .regex(/^[0-9a-f]{64}$/, "must be a SHA-256 fingerprint")
    .optional(),
  lifetimeMs: z.int().positive().optional(),
  replaces: z.strictObject({ key_id: z.string(), overlapMs: z.int().nonnegative() }).optional(),
});
export type KeyRequestBody = z.infer<typeof KeyRequestBody>;
