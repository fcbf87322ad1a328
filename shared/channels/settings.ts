import type { Rate } from "../manifest/fields.ts";
import type { Settings } from "../platform/settings.ts";
import type { Upstream } from "../platform/upstream.ts";
import type { Channel } from "./message.ts";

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
