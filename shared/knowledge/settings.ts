import type { HeimdallSettings } from "../calls/settings.ts";
import type { ConsoleSettings } from "../console/settings.ts";
import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";

/** One connector process, which is one AFFiNE user. */
export interface AffineSettings {
  upstream: Upstream;
  workspace: string;
  /** The email address or id of the user that it must be signed in as. */
  user: string;
  namespace?: string;
}

/** Without `affine` pages are embedded, and without `mem0` search is. */
export interface MimirSettings extends Settings {
  affine?: AffineSettings;
  mem0?: Upstream;
  namespace?: string;
  reindexEveryMs: number;
}

export interface WorkloadKnowledgeSettings extends HeimdallSettings {
  affine?: AffineSettings;
}

export interface ConsoleKnowledgeSettings extends ConsoleSettings {
  hasKnowledge?: boolean;
}
