import * as z from "zod";
import { ok, type Result } from "../errors/result.ts";
import { BAD_ATTACHMENT, IMAGES_TOO_LARGE, MAX_IMAGES } from "./images.ts";
import type { Attachment } from "./message.ts";

const LONG_TEXT_TYPE = "text/x-signal-plain";

const DataMessage = z.object({
  message: z.string().nullish(),
  attachments: z.unknown().optional(),
  groupInfo: z.unknown().optional(),
  quote: z.unknown().optional(),
  storyContext: z.unknown().optional(),
});

const Notification = z.object({
  method: z.literal("receive"),
  params: z.object({
    account: z.string(),
    exception: z.unknown().optional(),
    envelope: z
      .object({
        source: z.string().nullish(),
        sourceNumber: z.string().nullish(),
        sourceUuid: z.string().nullish(),
        timestamp: z.number().nullish(),
        dataMessage: DataMessage.nullish(),
        editMessage: z.object({ dataMessage: DataMessage }).nullish(),
      })
      .nullish(),
  }),
});

const Attachments = z.array(
  // The id becomes part of a path.
  z.object({
    id: z.string().regex(/^[\w-][\w.-]{0,199}$/),
    contentType: z.string().regex(/^image\/|^text\/x-signal-plain$/),
  }),
);

/** A message that one account sent to ours, outside any group. */
export interface DirectMessage {
  /** A UUID. Numbers can be hidden or change hands, and anyone can take any name. */
  sender: string;
  sentAtMs: number;
  text: string;
  form: "original" | "quoting" | "edit";
  attachments: Result<Attachment[]>;
}

type SignalEvent =
  | { kind: "message"; message: DirectMessage }
  | { kind: "refused"; reason: string }
  /** A receipt, a reaction, typing, or what our own account sent from another device. */
  | { kind: "noise" };

function attachmentsOf(input: unknown): Result<Attachment[]> {
  const { data } = Attachments.safeParse(input ?? []);
  if (!data) return BAD_ATTACHMENT;
  if (data.length > MAX_IMAGES) return IMAGES_TOO_LARGE;
  return ok(
    data.map(({ id, contentType }) => ({
      id,
      kind: contentType === LONG_TEXT_TYPE ? "signal-text" : "signal-image",
    })),
  );
}

/** Reads what signal-cli-rest-api posts to its webhook. */
export function readSignalEvent(body: unknown, account: string): SignalEvent {
  const { data: notification } = Notification.safeParse(body);
  if (!notification) return { kind: "refused", reason: "malformed_event" };
  const { params } = notification;
  if (params.account !== account) return { kind: "refused", reason: "other_account" };
  // After a change of identity key, the envelope still names the sender.
  if (params.exception) return { kind: "refused", reason: "undecryptable" };

  const { source, sourceNumber, sourceUuid, timestamp, dataMessage, editMessage } = params.envelope ?? {};
  const data = editMessage?.dataMessage ?? dataMessage;
  if (!data || source === account || sourceNumber === account) return { kind: "noise" };
  if (data.groupInfo) return { kind: "refused", reason: "shared_room" };
  if (!sourceUuid || !timestamp) return { kind: "refused", reason: "unknown_sender" };

  const text = data.message ?? "";
  const attachments = attachmentsOf(data.attachments);
  if (text.trim() === "" && attachments.ok && attachments.value.length === 0) return { kind: "noise" };
  const form = editMessage ? "edit" : data.quote || data.storyContext ? "quoting" : "original";
  return {
    kind: "message",
    message: { sender: sourceUuid.toLowerCase(), sentAtMs: timestamp, text, form, attachments },
  };
}
