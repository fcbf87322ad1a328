import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import { validate } from "../errors/validate.ts";
import { type Said, withoutCommands } from "./history.ts";
import { BAD_ATTACHMENT, imageUrls } from "./images.ts";
import type { Question } from "./service.ts";

const MAX_MESSAGES = 10_000;

const NO_QUESTION = refuse(
  "validation_failed",
  "no_message",
  "The last message must be the user's, and not be empty.",
);
const REMOTE_IMAGE = refuse(
  "validation_failed",
  "remote_image",
  "Send an image as a base64 data: URL, not as a link.",
);

const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  image_url: z.union([z.string(), z.object({ url: z.string() }).transform(({ url }) => url)]).nullish(),
});

/** An item with no role is a tool call or the like. Hermes uses its own tools, so those are passed over. */
const Item = z.object({
  role: z.string().optional(),
  content: z.union([z.string().transform(textParts), z.array(Part)]).nullish(),
});
type Item = z.output<typeof Item>;

const Items = z.array(Item).max(MAX_MESSAGES);

const ChatBody = z.object({ messages: Items, stream: z.boolean().nullish() });

const ResponsesBody = z.object({
  input: z.union([z.string().transform((text) => [{ role: "user", content: textParts(text) }]), Items]),
  instructions: z.string().nullish(),
  stream: z.boolean().nullish(),
  conversation: z.union([z.string(), z.object({ id: z.string() }).transform(({ id }) => id)]).nullish(),
  previous_response_id: z.null("send the whole history in `input`, or name a `conversation`").optional(),
});

export interface ChatRequest extends Omit<Question, "channel" | "key"> {
  stream: boolean;
}

function textParts(text: string): z.output<typeof Part>[] {
  return [{ type: "text", text }];
}

function textOf({ content }: Item): string {
  return (content ?? []).flatMap(({ text }) => text ?? []).join("\n");
}

function imagesOf({ content }: Item): Result<string[]> {
  const files: Buffer[] = [];
  for (const { text, image_url: url } of content ?? []) {
    if (text !== undefined) continue;
    if (!url) return BAD_ATTACHMENT;
    const [header] = /^data:[^,]{0,200};base64,/.exec(url) ?? [];
    if (!header) return REMOTE_IMAGE;
    files.push(Buffer.from(url.slice(header.length), "base64"));
  }
  return imageUrls(files);
}

function requestOf(items: Item[], stream: boolean, instructions?: string | null): Result<ChatRequest> {
  const isSystem = ({ role }: Item): boolean => role === "system" || role === "developer";
  const said = items.filter(({ role }) => role === "user" || role === "assistant");
  const last = said.pop();
  if (last?.role !== "user") return NO_QUESTION;
  const images = imagesOf(last);
  if (!images.ok) return images;
  const text = textOf(last);
  if (text.trim() === "" && images.value.length === 0) return NO_QUESTION;
  return ok({
    text,
    attachments: images.value.map((dataUrl) => ({ kind: "image", dataUrl })),
    earlier: withoutCommands(said.map((item) => ({ role: item.role as Said["role"], text: textOf(item) }))),
    instructions:
      [instructions, ...items.filter(isSystem).map(textOf)].filter(Boolean).join("\n\n") || undefined,
    stream,
  });
}

/** The body of `POST /v1/chat/completions`. */
export function readChatRequest(input: unknown): Result<ChatRequest> {
  const body = validate(ChatBody, input);
  return body.ok ? requestOf(body.value.messages, body.value.stream === true) : body;
}

/** The body of `POST /v1/responses`. */
export function readResponsesRequest(input: unknown): Result<ChatRequest> {
  const body = validate(ResponsesBody, input);
  if (!body.ok) return body;
  const request = requestOf(body.value.input, body.value.stream === true, body.value.instructions);
  return request.ok ? ok({ ...request.value, conversation: body.value.conversation ?? undefined }) : request;
}
