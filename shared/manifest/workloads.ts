import * as z from "zod";
import type { ConnectorSettings } from "../calls/settings.ts";
import { CLASSIFICATIONS } from "../knowledge/conventions.ts";
import { DAY_MS } from "../platform/time.ts";
import { secretNamesOf, type Upstream } from "../platform/upstream.ts";
import { DECISIONS, INTERFACES, RISKS } from "../policy/policy.ts";
import { Duration, Name, PositiveDuration, Rate, SecretName, upstreamFields, word } from "./fields.ts";
import { workloadKnowledgeFields } from "./knowledge.ts";

const MAX_RULES = 200;
const MAX_RULE_LENGTH = 20_000;

/** One of a program's arguments or variables. A whole number or a switch needs no quotes. */
const ProgramValue = z.union(
  [
    z.string().regex(/^[^\0]*$/),
    z.union([z.int(), z.boolean()]).transform(String),
    z.strictObject({ secret: SecretName }),
  ],
  { error: "write text in quotes, or { secret: NAME }" },
);
export type ProgramValue = z.output<typeof ProgramValue>;

export const Connector = z.strictObject({
  type: word(["mcp", "executor"]),
  ...upstreamFields,
  url: upstreamFields.url.optional(),
  secret_path: SecretName.optional().describe(
    "A secret that is added to `url`, for a key in the path or query",
  ),
  command: z
    .string()
    .regex(/^[^\0]+$/, "name a program")
    .nullish()
    .describe("A stdio server, in place of `url`. An environment can set it to null"),
  args: z.array(ProgramValue).optional(),
  env: z.record(z.string().regex(/^[^=\0]+$/), ProgramValue).optional(),
  cwd: z.string().optional().describe("By default, the deployment folder"),
  recheck: Duration.refine((ms) => ms >= 100, "must be 100ms or more")
    .optional()
    .describe("How often its tools are held against their pins; by default, 5m"),
  component: z
    .string()
    .optional()
    .describe("The entry of `components` that pins it; by default, its own name, or `executor`"),
});
export type Connector = z.output<typeof Connector>;

/** The entry of `components` that pins a connector. */
export function componentOf(name: string, connector: Connector): string {
  return connector.component ?? (connector.type === "executor" ? "executor" : name);
}

/** The names of all the secrets that a connector uses. */
export function secretsOf(connector: Connector): string[] {
  const { command, args = [], env = {}, secret_path } = connector;
  if (!command) return [...secretNamesOf(connector), ...(secret_path ? [secret_path] : [])];
  return [...args, ...Object.values(env)].flatMap((value) => (typeof value === "string" ? [] : value.secret));
}

export function connectorSettingsOf(
  name: string,
  connector: Connector,
  upstream: Upstream,
): ConnectorSettings {
  return {
    type: connector.type,
    upstream,
    component: componentOf(name, connector),
    secrets: secretsOf(connector),
    secretPath: connector.secret_path,
    recheckMs: connector.recheck,
  };
}

/** YAML has read a larger whole number inexactly before we see it. */
const FixedValue = z.json().refine(keepsItsDigits, "a number this large loses digits. Put it in quotes");

function keepsItsDigits(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return typeof value !== "object" || value === null || Object.values(value).every(keepsItsDigits);
}

const Rule = z.strictObject({
  when: z.string().max(MAX_RULE_LENGTH).describe("A CEL condition on `args`"),
  decision: word(DECISIONS),
});

export const ToolEntry = z.strictObject({
  connector: z.string().optional().describe("Leave out for a built-in tool"),
  name: z.string().optional().describe("The upstream's name for the tool; by default, the same name"),
  risk: word(RISKS).optional(),
  decision: word(DECISIONS).optional(),
  approval_expires: PositiveDuration.refine((ms) => ms <= 7 * DAY_MS, "must be 7d or less").prefault("1h"),
  approve_via: z.array(word(INTERFACES)).min(1).optional(),
  repeat_window: Duration.prefault("2m"),
  fixed: z.record(z.string(), FixedValue).optional().describe("Arguments that we set, hidden from the model"),
  rules: z.array(Rule).max(MAX_RULES).optional().describe("The first that matches decides. An error denies"),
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
