import { refuse } from "../errors/result.ts";
import type { Rate } from "../manifest/fields.ts";
import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";
import type { Channel, PushRoute } from "./message.ts";

export const CHAT_KEY = "PANTHEON_CHAT_KEY";
export const AFFINE_AI_KEY = "PANTHEON_AFFINE_AI_KEY";
export const SIGNAL_WEBHOOK_KEY = "PANTHEON_SIGNAL_WEBHOOK_KEY";

export const CHANNEL_CAPABILITIES = {
  signal: "channel-signal",
  webui: "channel-chat",
  email: "channel-email",
  affine: "channel-affine",
} as const;

export const CHANNEL_OFF = refuse(
  "policy_denied",
  "capability_disabled",
  "This channel is off until it is verified and enabled. `pantheon status` says how.",
);

export interface SignalAccount {
  account: string;
  /** The owner's UUID. It is absent until `pantheon pair` has run. */
  owner?: string;
  /** Whether `signal-approval` is on. */
  approvals: boolean;
}

export interface Mailbox {
  address: string;
  sender: string;
}

interface CommonSettings extends Settings {
  consoleUrl: string;
  /** The channels to Hermes that are configured and enabled. */
  channels: Channel[];
}

export interface CoreSettings extends CommonSettings {
  hermes?: Upstream;
  turnTimeoutMs: number;
  /** The workload as which Hermes calls tools. Only its approvals can belong to a conversation. */
  hermesWorkload?: string;
  signal?: SignalAccount & {
    upstream: Upstream;
    /** Whether a Signal capability has been proven, so that notices may go that way. */
    notices: boolean;
    hermesHasOwnAccount: boolean;
  };
  email?: Mailbox;
  webhook?: { upstream: Upstream; fullText: boolean };
  notifyRate: Rate;
}

export interface ChannelsSettings extends CommonSettings {
  workloads: string[];
  ownerEmail?: string;
  /** `secret` is the name of a secret. */
  openWebUi?: { secret: string; user?: string };
  signal?: SignalAccount;
  email?: Mailbox & { resolver: Upstream };
}

/** Whether a reply sent this way would still reach the owner, and nobody else. */
export function isLiveRoute(
  { signal, email, channels }: CoreSettings,
  { channel, recipient }: PushRoute,
): boolean {
  if (channel === "email") return channels.includes("email") && recipient === email?.sender;
  return recipient === signal?.owner && (signal.approvals || channels.includes("signal"));
}
