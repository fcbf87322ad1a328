import type { HeimdallSettings } from "../calls/settings.ts";
import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";

/** The names under which the transcripts Worker holds its two secrets. */
export const REFERENCE_KEY = "PANTHEON_PSEUDONYM_KEY";
export const SECRET_FINGERPRINTS = "PANTHEON_SECRET_FINGERPRINTS";

export const RUN_KINDS = ["hourly", "nightly"] as const;
export type RunKind = (typeof RUN_KINDS)[number];

/** Whose conversations may leave Hermes. */
export interface Allowlist {
  sources: string[];
  /** For each source, the values of Hermes' `user_id` that are the owner. */
  userIds: Record<string, string[]>;
  /** The sources on which Hermes' own gateway also answers in groups. */
  groups: string[];
}

export interface TranscriptSettings extends Settings {
  allowlist: Allowlist;
  quietPeriodMs: number;
  leaseMs: number;
}

export interface ScheduleTerms {
  cron: Record<RunKind, string>;
  timezone: string;
  runTimeoutMs: number;
  stalledAfterMs: number;
}

/** Only Muninn's Heimdall has `schedules`. */
export interface ScheduleSettings extends HeimdallSettings {
  schedules?: ScheduleTerms;
}

/** What core is told for the exporter and for Muninn's runs. */
export interface CoreTranscriptSettings extends Settings {
  hermes: Upstream;
  muninn: { hermes: Upstream; path: string; prompts: Record<RunKind, string> };
}
