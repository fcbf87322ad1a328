import type { Classification } from "../knowledge/conventions.ts";
import type { Rate } from "../manifest/fields.ts";
import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";
import type { ToolPolicy } from "../policy/policy.ts";

export interface ConnectorSettings {
  type: "mcp" | "executor";
  upstream: Upstream;
  component: string;
  /** The names of the secrets that must never appear in what it sends back. */
  secrets?: string[];
  /** The name of a secret that is added to its URL. */
  secretPath?: string;
  recheckMs?: number;
}

export interface HeimdallSettings extends Settings {
  workload: string;
  classifications: Classification[];
  rateLimit: Rate;
  connectors: Record<string, ConnectorSettings>;
  tools: ToolPolicy[];
}
