import type { CapabilityStatus } from "../gates/readiness.ts";
import type { AccessApplication } from "../identity/access.ts";
import type { Settings } from "../platform/settings.ts";

export interface ConsoleSettings extends Settings {
  workloads: string[];
  /** The Workers that have a `Steward`, and those that have `Probes`. */
  stewards: string[];
  probed: string[];
  /** The configured capabilities, as they stood when this was started or deployed. */
  readiness: CapabilityStatus[];
  /** Whom Cloudflare Access must vouch for. Outside `local`, nobody gets in without it. */
  access?: AccessApplication & { ownerEmail: string };
}
