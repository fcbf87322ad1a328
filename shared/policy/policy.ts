import type { CapabilityName } from "../gates/capabilities.ts";
import type { JsonObject } from "../json/canonical.ts";

export const RISKS = ["read", "low", "high"] as const;
export type Risk = (typeof RISKS)[number];

export const DECISIONS = ["allow", "ask", "deny"] as const;
export type Decision = (typeof DECISIONS)[number];

export const INTERFACES = ["webui", "signal"] as const;
export type Interface = (typeof INTERFACES)[number];

export const INTERFACE_NEEDS = { webui: "browser-approval", signal: "signal-approval" } as const;

export interface Rule {
  when: string;
  decision: Decision;
}

/** One manifest entry with its defaults filled in. */
export interface ToolPolicy {
  tool: string;
  /** Absent for a built-in tool. */
  connector?: string;
  upstreamName: string;
  risk: Risk;
  decision: Decision;
  /** What must be enabled for the tool to exist. */
  needs: CapabilityName[];
  approvalExpiresMs: number;
  approveVia: Interface[];
  repeatWindowMs: number;
  fixed?: JsonObject;
  rules?: Rule[];
  /** A hash of all that governs this tool. Changing another tool's entry leaves it alone. */
  version: string;
}

export interface Verdict {
  decision: Decision;
  /** Which part of the entry decided, for the audit record. */
  reason: string;
  /** The index of the rule that decided, and why it could not be evaluated, if so. */
  rule?: number;
  error?: string;
  /** What would be sent. */
  arguments: JsonObject;
}
