import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";

export const SIGNING_KEY = "PANTHEON_AUDIT_SIGNING_KEY";
/** Keys the HMACs of the Grafana copy. It is derived from the pseudonym key, which core does not hold. */
export const COPY_KEY = "PANTHEON_AUDIT_COPY_KEY";

export interface Grafana {
  upstream: Upstream;
  user: string;
  labels: Record<string, string>;
}

export interface ArchiveSettings extends Settings {
  grafana?: Grafana;
  digestEveryMs?: number;
}
