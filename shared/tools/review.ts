import type { Decision, Risk, Rule } from "../policy/policy.ts";

/** An upstream's definition that differs from the pinned one. */
export interface ToolChange {
  workload: string;
  tool: string;
  connector: string;
  /** Of the new definition. Accepting names it, so that only what the owner saw is accepted. */
  hash: string;
  changed_at: string;
  diff: string;
}

export type ToolState = "ready" | "changed" | "misfit" | "unavailable" | "off";

/** One manifest entry as the running Ledger sees it. */
export interface ToolReport {
  workload: string;
  tool: string;
  connector?: string;
  risk: Risk;
  decision: Decision;
  rules: Rule[];
  fixed: string[];
  state: ToolState;
  /** Why it is not ready. */
  detail?: string;
}

export interface Acceptance {
  tool: string;
  hash: string;
}
