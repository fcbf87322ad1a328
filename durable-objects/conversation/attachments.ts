import {
  BAD_ATTACHMENT,
  IMAGES_TOO_LARGE,
  imageUrls,
  MAX_IMAGE_BYTES,
} from "../../shared/channels/images.ts";
import { type Attachment, TEXT_TOO_LONG } from "../../shared/channels/message.ts";
import type { Content } from "../../shared/channels/turn.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import { MAX_TEXT_LENGTH } from "../../shared/hermes/turn.ts";
import { readBounded } from "../../shared/platform/bounded-body.ts";
import type { Send } from "../../shared/platform/upstream.ts";
import { SIGNAL_UNREACHABLE } from "../../shared/signal/client.ts";

/** Images are too large for a row, so they wait for their turn in the bucket. */
export function storeAttachments(
  bucket: R2Bucket,
  messageId: string,
  attachments: Attachment[],
): Promise<Content["attachments"]> {
  return Promise.all(
    attachments.map(async (attachment, index) => {
      if (attachment.kind !== "image") return attachment;
      const key = `attachments/${messageId}/${index}`;
      await bucket.put(key, attachment.dataUrl, { onlyIf: { etagDoesNotMatch: "*" } });
      return { kind: "stored" as const, key };
    }),
  );
}

export function storedKeys(content: Content | undefined): string[] {
  return (
    content?.attachments.flatMap((attachment) => (attachment.kind === "stored" ? [attachment.key] : [])) ?? []
  );
}

async function fromSignal(signal: Send | undefined, id: string, maxBytes: number): Promise<Result<Buffer>> {
  try {
    const response = await signal?.(`/v1/attachments/${id}`);
    if (!response || response.status >= 500) return SIGNAL_UNREACHABLE;
    const bytes = await readBounded(response, maxBytes);
    return !response.ok ? BAD_ATTACHMENT : bytes ? ok(bytes) : IMAGES_TOO_LARGE;
  } catch {
    return SIGNAL_UNREACHABLE;
  }
}

/** The whole message, as Hermes will get it. Only `connector_unavailable` is worth another try. */
export async function loadContent(
  content: Content,
  bucket: R2Bucket,
  signal?: Send,
): Promise<Result<{ text: string; images: string[] }>> {
  let { text } = content;
  let room = MAX_IMAGE_BYTES;
  const stored: string[] = [];
  const files: Buffer[] = [];
  for (const attachment of content.attachments) {
    if (attachment.kind === "stored") {
      const object = await bucket.get(attachment.key);
      if (!object) return BAD_ATTACHMENT;
      stored.push(await object.text());
      continue;
    }
    const file = await fromSignal(signal, attachment.id, room);
    if (!file.ok) return file;
    room -= file.value.length;
    if (attachment.kind === "signal-text") text = file.value.toString();
    else files.push(file.value);
  }
  if (text.length > MAX_TEXT_LENGTH) return TEXT_TOO_LONG;
  const fetched = imageUrls(files);
  return fetched.ok ? ok({ text, images: [...stored, ...fetched.value] }) : fetched;
}
