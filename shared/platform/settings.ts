import type { CapabilityName } from "../gates/capabilities.ts";
import type { Retention } from "../manifest/audit.ts";

/** What every Worker knows. Each extends it with its own slice of the manifest. */
export interface Settings {
  environment: string;
  worker: string;
  /** A hash of the rendered settings, by which a deploy confirms that it took effect. */
  revision: string;
  capabilities: CapabilityName[];
  owner: { id: string; pseudonym: string };
  retention: Retention;
}

/** A Worker's bindings and secrets, where the manifest chooses their names. */
export type Bindings = Record<string, unknown>;

let parsed: { text: string; settings: Settings } | undefined;

export function builtSettings<Slice extends Settings>(): Slice {
  if (parsed?.text !== PANTHEON_SETTINGS) {
    parsed = { text: PANTHEON_SETTINGS, settings: JSON.parse(PANTHEON_SETTINGS) };
  }
  return parsed.settings as Slice;
}

export function isEnabled(settings: Settings, capability: CapabilityName): boolean {
  return settings.capabilities.includes(capability);
}

export function secretOf(env: Bindings, name: string): string | undefined {
  const value = env[name];
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The name of a binding or secret of which there is one for each Worker, workload or connector. */
export function bindingName(prefix: string, name: string): string {
  return `${prefix}_${name.toUpperCase().replaceAll("-", "_")}`;
}

/** The binding through which a public Worker reaches one workload's Heimdall. */
export function heimdallBinding(workload: string): string {
  return bindingName("HEIMDALL", workload);
}
