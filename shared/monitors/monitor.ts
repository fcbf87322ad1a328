import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";

export const RETRIEVAL_PROFILES = ["auto", "html", "feed", "json", "text"] as const;

export type Profile = Exclude<(typeof RETRIEVAL_PROFILES)[number], "auto">;

/** How a source's bytes become the text on which change is judged. */
export interface Reading {
  retrieval_profile: Profile | "auto";
  select: string[];
  ignore: string[];
  links: boolean;
  charset?: string;
}

/** `pantheon.monitor.v1`, with the keys that Pantheon adds. */
export interface MonitorDefinition extends Reading {
  schema: "pantheon.monitor.v1";
  monitor_id: string;
  source: string;
  schedule?: string;
  timezone: string;
  maximum_bytes: number;
  change_policy: "content-hash";
  enabled: boolean;
  redirect_hosts: string[];
  /** In milliseconds, for all redirects and the body together. */
  timeout: number;
  alert_after: number;
}

export interface CapturesSettings extends Settings {
  monitors: MonitorDefinition[];
  /** From `dev --allow-source`. Empty in every deployed environment. */
  allowedOrigins: string[];
  /** The workloads that list `captures.events`. */
  consumers: string[];
  pushes: boolean;
}

/** Core's slice: it holds the webhook's secret and tunnel, so that the captures Worker holds none. */
export interface CaptureWebhookSettings extends Settings {
  captureWebhook?: Upstream;
}
