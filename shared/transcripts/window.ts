import * as z from "zod";
import { hmac, sha256 } from "../crypto/hash.ts";
import { logFailure } from "../errors/log.ts";
import { canonicalJson } from "../json/canonical.ts";
import { SECOND_MS, timestamp } from "../platform/time.ts";
import type { ManifestObject } from "./chain.ts";
import type { DeferralReason } from "./deferral.ts";
import { type FindSecrets, redact } from "./redact.ts";
import type { Unread } from "./unread.ts";

const MAX_WINDOW_LENGTH = 250_000;
/** A shorter id could as well be an ordinary word or number. */
const MIN_USER_ID_LENGTH = 8;
/** A shorter one was not generated, but named by somebody, like "groceries". */
const MIN_SESSION_ID_LENGTH = 20;
const DROPPED = "[dropped by the owner]";

export const TranscriptWindow = z.strictObject({
  schema: z.literal("pantheon.transcript-window.v1"),
  source_class: z.string(),
  owner_reference: z.string(),
  session_reference: z.string(),
  source_revision: z.string(),
  messages: z.array(
    z.strictObject({
      message_reference: z.string(),
      /** Counts through the whole conversation, from 1. */
      position: z.int().positive(),
      role: z.enum(["user", "assistant"]),
      occurred_at: z.iso.datetime(),
      text: z.string(),
      gap_before: z.literal(true).optional(),
    }),
  ),
});
export type TranscriptWindow = z.infer<typeof TranscriptWindow>;

interface WindowSource {
  key: string;
  sessionId: string;
  sourceClass: string;
  /** How many of the conversation's messages came before this window. */
  position: number;
  /** The marks of the messages that the owner has dropped. */
  dropped: string[];
}

export interface Sealer {
  referenceKey: string;
  ownerId: string;
  /** The owner's raw ids in Hermes. */
  userIds: string[];
  findSecrets: FindSecrets;
}

export type Sealed =
  | { ok: true; text: string; object: ManifestObject }
  | { ok: false; reason: DeferralReason; offender?: Unread };

export function timeOf({ at }: Unread): string {
  return timestamp(at * SECOND_MS);
}

/** The bytes to publish for one window, or why none of it may be published. */
export async function seal(messages: Unread[], source: WindowSource, sealer: Sealer): Promise<Sealed> {
  const kept = messages.filter(({ mark }) => !source.dropped.includes(mark));
  const malformed = kept.find((message) => message.malformed);
  if (malformed) return { ok: false, reason: "malformed_content", offender: malformed };
  if (kept.reduce((sum, { text }) => sum + text.length, 0) > MAX_WINDOW_LENGTH) {
    const longest = kept.reduce((a, b) => (b.text.length > a.text.length ? b : a));
    return { ok: false, reason: "too_large", offender: longest };
  }

  const identifiers = [
    ...[source.key, source.sessionId].filter(({ length }) => length >= MIN_SESSION_ID_LENGTH),
    ...sealer.userIds.filter(({ length }) => length >= MIN_USER_ID_LENGTH),
  ];
  const texts = new Map<Unread, string>();
  for (const message of kept) {
    try {
      const text = await redact(message.text, sealer.findSecrets, identifiers);
      if (text === undefined) return { ok: false, reason: "credential_url", offender: message };
      texts.set(message, text.toWellFormed());
    } catch (error) {
      logFailure("Redaction", error);
      return { ok: false, reason: "redaction_failure", offender: message };
    }
  }

  const reference = (...parts: unknown[]): string => hmac(sealer.referenceKey, JSON.stringify(parts));
  const references = {
    source_class: source.sourceClass,
    owner_reference: reference("owner", sealer.ownerId),
    session_reference: reference("session", source.key),
    source_revision: reference(
      "revision",
      source.key,
      source.position,
      messages.map(({ mark }) => mark),
    ),
  };
  const window: TranscriptWindow = {
    schema: "pantheon.transcript-window.v1",
    ...references,
    messages: messages.map((message, index) => ({
      message_reference: reference("message", source.key, source.position + index + 1),
      position: source.position + index + 1,
      role: message.role,
      occurred_at: timeOf(message),
      text: texts.get(message) ?? DROPPED,
      gap_before: message.gapBefore,
    })),
  };
  const text = canonicalJson(window);
  return { ok: true, text, object: { object_hash: sha256(text), ...references } };
}
