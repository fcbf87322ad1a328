import type { Rate } from "../manifest/fields.ts";
import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";
import type { Channel } from "./updates/versions.ts";

export interface KomodoSettings {
  upstream: Upstream;
  pollMs: number;
  stepTimeoutMs: number;
}

export interface ForgeSettings {
  type: "github" | "gitea";
  upstream: Upstream;
}

export interface RegistrySettings {
  upstream: Upstream;
  username?: string;
  /** The one other host that may be asked for a token. */
  tokenOrigin?: string;
}

export interface ReleaseSource {
  forge: string;
  repository: string;
  channels: Channel[];
  tagPrefix: string;
  imageTag: string;
}

export interface HealthSuite {
  probe?: { upstream: Upstream; versionField: string | null };
  /** Other components that work only while this one does. */
  dependents: string[];
  graceMs: number;
  steadyMs: number;
}

export interface Component {
  name: string;
  /** The entry of the manifest's `components`. */
  pin: string;
  stack: string;
  service: string;
  variable: string;
  image: string;
  registry: RegistrySettings;
  releases?: ReleaseSource;
  health: HealthSuite;
  recovery: { backup?: string; restore?: string; budget: Rate };
  /** Whether its stack comes from a maintained repository, so that the commit is part of its pin. */
  pinsCommit: boolean;
}

export interface Repository {
  name: string;
  forge: string;
  repository: string;
  base: string;
  paths?: string[];
  protected: string[];
  checks: string[];
  merge: "merge" | "squash";
  deploys?: string;
}

export interface BrokerSettings extends Settings {
  komodo?: KomodoSettings;
  forges: Record<string, ForgeSettings>;
  components: Component[];
  repositories: Repository[];
  /** The manifest's pins of those components. */
  pins: Record<string, string | undefined>;
  /** The Workers whose `Probes` are part of every health suite. */
  probed: string[];
}

/** What the console knows of the broker. */
export interface BrokerConsoleSettings {
  broker?: { updates: boolean; maintenance: boolean };
}
