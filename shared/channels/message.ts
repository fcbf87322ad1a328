import * as z from "zod";
import { hashJson, sha256 } from "../crypto/hash.ts";
import { TOO_LARGE } from "../errors/error.ts";
import { refuse } from "../errors/result.ts";
import { MAX_TEXT_LENGTH } from "../hermes/turn.ts";
import type { Settings } from "../platform/settings.ts";
import { timestamp } from "../platform/time.ts";

export const CHANNELS = ["signal", "webui", "email", "affine"] as const;
export type Channel = (typeof CHANNELS)[number];

export const ChannelMessage = z.object({
  schema: z.literal("pantheon.channel-message.v1"),
  message_id: z.string(),
  owner_id: z.string(),
  channel: z.enum(CHANNELS),
  channel_session: z.string(),
  ody_session: z.string(),
  received_at: z.string(),
  text_reference: z.string(),
  attachment_references: z.array(z.string()),
  reply_route: z.string(),
  classification: z.literal("private"),
});
export type ChannelMessage = z.infer<typeof ChannelMessage>;

export interface EmailRoute {
  channel: "email";
  recipient: string;
  subject: string;
  /** The thread's message ids, oldest first. The last is the one being answered. */
  references: string[];
}

/** The routes on which we can write first. The others answer only within a request. */
export type PushRoute = { channel: "signal"; recipient: string } | EmailRoute;

export type Attachment =
  | { kind: "image"; dataUrl: string }
  /** These are still with Signal's REST API. It sends the whole of a long text as an attachment. */
  | { kind: "signal-image" | "signal-text"; id: string };

/** What a channel hands over, once it has established that the owner sent it. */
export interface Inbound {
  channel: Channel;
  /** The channel's own name for this message. The same key again is the same message. */
  key: string;
  text: string;
  attachments: Attachment[];
  instructions?: string;
  route?: PushRoute;
}

export const TEXT_TOO_LONG = refuse(
  "validation_failed",
  TOO_LARGE,
  `The message was not passed on: Hermes reads at most ${MAX_TEXT_LENGTH} characters of one.`,
);

type Owner = Settings["owner"];

/** The pseudonym is this deployment's own, so nobody outside it can work an id out or aim at one. */
function opaque({ pseudonym }: Owner, ...parts: unknown[]): string {
  return hashJson([pseudonym, ...parts]).slice(0, 32);
}

export function messageIdOf(owner: Owner, { channel, key }: Pick<Inbound, "channel" | "key">): string {
  return `msg_${opaque(owner, "message", channel, key.toWellFormed())}`;
}

/** The Hermes session for what a channel calls a conversation. No name leads to another channel's session. */
export function sessionIdOf(owner: Owner, channel: Channel, conversation: string): string {
  return `pantheon-${channel}-${opaque(owner, "session", channel, conversation.toWellFormed())}`;
}

export function normalise(owner: Owner, inbound: Inbound, sessionId: string, nowMs: number): ChannelMessage {
  return {
    schema: "pantheon.channel-message.v1",
    message_id: messageIdOf(owner, inbound),
    owner_id: owner.id,
    channel: inbound.channel,
    channel_session: `chs_${opaque(owner, "channel", sessionId)}`,
    ody_session: sessionId,
    received_at: timestamp(nowMs),
    text_reference: `sha256:${sha256(inbound.text)}`,
    attachment_references: inbound.attachments.map(
      (each) => `att_${sha256(JSON.stringify(each)).slice(0, 32)}`,
    ),
    reply_route: `rte_${opaque(owner, "route", sessionId, inbound.route?.recipient ?? null)}`,
    classification: "private",
  };
}
