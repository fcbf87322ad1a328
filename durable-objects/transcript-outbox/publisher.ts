import { hmac } from "../../shared/crypto/hash.ts";
import { newId, newSecret } from "../../shared/crypto/ids.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import { UNREADABLE } from "../../shared/hermes/api.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { secretOf } from "../../shared/platform/settings.ts";
import { DAY_MS, timestamp } from "../../shared/platform/time.ts";
import type { DeferralReason } from "../../shared/transcripts/deferral.ts";
import { joinRows } from "../../shared/transcripts/hermes-sessions.ts";
import { ownSecretFinder } from "../../shared/transcripts/own-secrets.ts";
import {
  ABANDONED_AFTER_MS,
  observe,
  qualifiesAtMs,
  revisionOf,
  windowsOf,
} from "../../shared/transcripts/qualify.ts";
import type { Row, Said } from "../../shared/transcripts/rows.ts";
import { REFERENCE_KEY, SECRET_FINGERPRINTS } from "../../shared/transcripts/settings.ts";
import { findTokens } from "../../shared/transcripts/token-formats.ts";
import { remember, type Unread, unreadOf, type View } from "../../shared/transcripts/unread.ts";
import { type Sealed, type Sealer, seal, timeOf } from "../../shared/transcripts/window.ts";
import type { Conversation, Conversations } from "./conversations.ts";
import type { Parts } from "./parts.ts";
import type { Shelf } from "./shelf.ts";

/** With 10,000 rows in a slice, this is how far back a conversation is read. */
const MAX_SLICES = 10;
const MARK_LENGTH = 20;

/** The step of a pass in which a conversation is read. */
export interface Step {
  pass: number;
  /** How many more subrequests it may make. */
  budget: number;
  /** Called inside the transaction that publishes a window. */
  onPublished(gaps: number): void;
}

/** `unfinished` is still due in this pass: the step's budget ran out, or the owner dropped something meanwhile. */
type Verdict = "settled" | "waiting" | "deferred" | "unfinished";

type Refused = Extract<Sealed, { ok: false }>;

/** Reads one conversation, and publishes those of its windows that qualify. */
export class Publisher {
  readonly #parts: Parts;
  readonly #conversations: Conversations;
  readonly #shelf: Shelf;

  constructor(parts: Parts, conversations: Conversations, shelf: Shelf) {
    this.#parts = parts;
    this.#conversations = conversations;
    this.#shelf = shelf;
  }

  async visit(due: Conversation, step: Step): Promise<Result<Verdict>> {
    const view = await this.#read(due, step);
    if (!this.#isCurrent(due)) return ok("unfinished");
    if (!view.ok && view.reason !== UNREADABLE.reason) {
      this.#leave(due, 0);
      return view;
    }
    if (!view.ok) return ok(this.#defer(due, [], { ok: false, reason: "malformed_content" }));

    // Hermes answers for the child that took over. If that is listed by itself, it is read by itself.
    const heir = this.#conversations.inSession(view.value.sessionId);
    if (heir && heir.key !== due.key) return ok(this.#leave({ ...due, held: undefined }));

    const { rows } = view.value;
    const unread = unreadOf(view.value, this.#conversations.known(due), this.#marker());
    const nowMs = Date.now();
    const observed = observe(due.observed, {
      revision: revisionOf(unread, rows),
      pass: step.pass,
      atMs: nowMs,
    });
    const conversation = { ...due, observed };
    if (windowsOf(unread).length === 0) return ok(this.#leave({ ...conversation, held: undefined }));
    // What a fork copied is its parent's to publish, unless the parent never gets that far.
    const awaitsParent =
      due.position === 0 &&
      nowMs < observed.atMs + ABANDONED_AFTER_MS &&
      this.#conversations.parentOf(due)?.readAgainAtMs !== undefined;
    if (observed.pass === step.pass || awaitsParent) return ok(this.#leave(conversation, 0));
    const readyAtMs = qualifiesAtMs(rows, observed, { ...this.#parts.settings, native: due.native });
    if (nowMs < readyAtMs) return ok(this.#leave(conversation, readyAtMs));

    this.#conversations.save(conversation);
    return ok(await this.#publish(conversation, unread, rows, step));
  }

  async #read(due: Conversation, step: Step): Promise<Result<View & { sessionId: string }>> {
    const backToId = this.#conversations.known(due).at(-1)?.id ?? -1;
    let rows: Row[] = [];
    for (let slices = 1, offset = 0; ; slices++) {
      step.budget--;
      const slice = await this.#parts.env.HERMES.messages(
        envelope({ sessionId: due.sessionId, offset, backToId }),
      );
      if (!slice.ok) return slice;
      const { sessionId, showsCompacted, nextOffset } = slice.value;
      rows = joinRows(slice.value.rows, rows);
      if (nextOffset === undefined || slices === MAX_SLICES) {
        return ok({ sessionId, rows, showsCompacted, cutShort: nextOffset !== undefined });
      }
      offset = nextOffset;
    }
  }

  async #publish(first: Conversation, unread: Unread[], rows: Row[], step: Step): Promise<Verdict> {
    const { storage } = this.#parts;
    const windows = windowsOf(unread);

    const sealer = this.#sealer();
    let conversation = first;
    let rest = unread;

    for (const window of first.ambiguous ? [windows.flat()] : windows) {
      const marked = window.map((message, index) =>
        index === 0 && conversation.followsDrop ? { ...message, gapBefore: true as const } : message,
      );
      const obstacle: DeferralReason = first.ambiguous ? "ambiguous_identity" : "redaction_failure";
      const sealed: Sealed =
        sealer && !first.ambiguous
          ? await seal(marked, conversation, sealer)
          : { ok: false, reason: obstacle };
      if (sealed.ok) await this.#shelf.stage(sealed.object.object_hash, sealed.text);
      if (!this.#isCurrent(conversation)) return "unfinished";

      rest = rest.slice(window.length);
      const revisionAfter = revisionOf(rest, rows);
      if (!sealed.ok) return this.#defer(conversation, window, sealed, revisionAfter);
      conversation = storage.transactionSync(() => {
        const gaps = window.flatMap(({ gapBefore }, index) =>
          gapBefore ? [conversation.position + index + 1] : [],
        );
        for (const position of gaps) this.#conversations.recordGap(conversation, "compacted", position);
        this.#shelf.publish(sealed.object);
        step.onPublished(gaps.length);
        return this.#conversations.advance(conversation, window, window.length, revisionAfter);
      });
      if (--step.budget <= 0 && window !== windows.at(-1)) return "unfinished";
    }
    return this.#leave(conversation);
  }

  /** A drop or a restore may have changed it while something was awaited. */
  #isCurrent({ key, position, dropped, dueInPass }: Conversation): boolean {
    const stored = this.#conversations.find(key);
    return (
      stored?.position === position &&
      stored.dropped.length === dropped.length &&
      stored.dueInPass === dueInPass
    );
  }

  #leave(conversation: Conversation, readAgainAtMs?: number): Verdict {
    this.#conversations.save({ ...conversation, dueInPass: undefined, readAgainAtMs });
    if (conversation.held) return "deferred";
    return readAgainAtMs === undefined ? "settled" : "waiting";
  }

  #defer(
    conversation: Conversation,
    window: Unread[],
    { reason, offender }: Refused,
    revisionAfter?: string,
  ): Verdict {
    const before = conversation.held;
    // The id names what the owner was shown, so that a drop never takes more than that.
    const isSame =
      before?.deferral.reason === reason &&
      before.offenderMark === offender?.mark &&
      before.deferral.message_count === window.length;
    const deferral = isSame
      ? before.deferral
      : {
          deferral_id: newId("def"),
          reason,
          source_class: conversation.sourceClass,
          session_id: conversation.sessionId,
          deferred_at: timestamp(Date.now()),
          message_count: window.length,
          message: offender ? { role: offender.role, occurred_at: timeOf(offender) } : null,
        };
    const held = { deferral, messages: remember([], window), offenderMark: offender?.mark, revisionAfter };
    const mayPass = reason === "redaction_failure" || window.length === 0;
    return this.#parts.storage.transactionSync(() => {
      if (!isSame) {
        this.#parts.audit.append({
          event_type: "transcript.deferred",
          status: "deferred",
          subject_id: deferral.deferral_id,
          reason,
        });
      }
      return this.#leave({ ...conversation, held }, mayPass ? 0 : Date.now() + DAY_MS);
    });
  }

  /** Marks have a key of their own, which is backed up with them and outlives a new pseudonym key. */
  #marker(): (said: Said) => string {
    const { memory } = this.#parts;
    if (memory.get("mark-key") === undefined) memory.set("mark-key", newSecret());
    const key = memory.get("mark-key") as string;
    return ({ role, text }) => hmac(key, `${role} ${text}`).slice(0, MARK_LENGTH);
  }

  /** Undefined if a secret that it needs was not deployed. */
  #sealer(): Sealer | undefined {
    const { env, settings } = this.#parts;
    const referenceKey = secretOf(env, REFERENCE_KEY);
    const fingerprints = secretOf(env, SECRET_FINGERPRINTS);
    if (!referenceKey || !fingerprints) return undefined;
    const findOwn = ownSecretFinder(referenceKey, fingerprints);
    return {
      referenceKey,
      ownerId: settings.owner.id,
      userIds: Object.values(settings.allowlist.userIds).flat(),
      findSecrets: async (text) => [...findOwn(text), ...(await findTokens(text))],
    };
  }
}
