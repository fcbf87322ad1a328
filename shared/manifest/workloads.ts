import * as z from "zod";
import { CLASSIFICATIONS } from "../knowledge/conventions.ts";
import { DAY_MS } from "../platform/time.ts";
import { DECISIONS, INTERFACES, RISKS } from "../policy/policy.ts";
import { Duration, Name, PositiveDuration, Rate, upstreamFields, word } from "./fields.ts";
import { workloadKnowledgeFields } from "./knowledge.ts";

export const Connector = z.strictObject({
  type: word(["mcp"]),
  ...upstreamFields,
  component: z
    .string()
    .optional()
    .describe("The entry of `components` that pins it; by default, its own name"),
});
export type Connector = z.output<typeof Connector>;

/** The entry of `components` that pins a connector. */
export function componentOf(name: string, connector: Connector): string {
  return connector.component ?? name;
}

export const ToolEntry = z.strictObject({
  connector: z.string().optional().describe("Leave out for a built-in tool"),
  name: z.string().optional().describe("The upstream's name for the tool; by default, the same name"),
  risk: word(RISKS).optional(),
  decision: word(DECISIONS).optional(),
  approval_expires: PositiveDuration.refine((ms) => ms <= 7 * DAY_MS, "must be 7d or less").prefault("1h"),
  approve_via: z.array(word(INTERFACES)).min(1).optional(),
  repeat_window: Duration.prefault("2m"),
});
export type ToolEntry = z.output<typeof ToolEntry>;

export const Workload = z.strictObject({
  classifications: z.array(word(CLASSIFICATIONS)).min(1).default(["general"]),
  rate_limit: Rate.prefault("600/m"),
  ...workloadKnowledgeFields,
  connectors: z.record(Name, Connector).default({}),
  tools: z
    .record(
      z.string(),
      ToolEntry.nullable().transform((entry) => entry ?? ToolEntry.parse({})),
    )
    .default({}),
});
export type Workload = z.output<typeof Workload>;
