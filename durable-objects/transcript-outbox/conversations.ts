import { NOT_FOUND } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { timestamp } from "../../shared/platform/time.ts";
import type { Deferral, Gap } from "../../shared/transcripts/deferral.ts";
import type { Identified } from "../../shared/transcripts/identity.ts";
import type { Observation } from "../../shared/transcripts/qualify.ts";
import type { DropRequest } from "../../shared/transcripts/service.ts";
import { type Known, remember } from "../../shared/transcripts/unread.ts";
import type { Parts } from "./parts.ts";

const MAX_LISTED = 200;

/** A deferred window, and what dropping some of it takes. */
interface Held {
  deferral: Deferral;
  messages: Known[];
  offenderMark?: string;
  /** The conversation's revision once the window is gone. */
  revisionAfter?: string;
}

export interface Conversation extends Omit<Identified, "busy"> {
  sessionId: string;
  /** The session that this one was forked from, and whose messages it may repeat. */
  parentId?: string;
  startedAt: number;
  /** What Hermes' list said of it when its messages were last read. */
  listing: string;
  dueInPass?: number;
  /** While the listing stays the same, its messages are not read before this time, or at all if it is absent. */
  readAgainAtMs?: number;
  observed?: Observation;
  /** How many of its messages have been published or dropped. */
  position: number;
  /** Whether the window before the next one was dropped. */
  followsDrop?: boolean;
  dropped: string[];
  held?: Held;
}

/** Where the exporter stands in each conversation. Nothing here depends on the pseudonym key, which can be rotated. */
export class Conversations {
  readonly #parts: Parts;
  readonly #sql: SqlStorage;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#sql = parts.storage.sql;
  }

  find(key: string): Conversation | undefined {
    return this.#where("key = ?", key)[0];
  }

  inSession(sessionId: string): Conversation | undefined {
    return this.#where("session_id = ? LIMIT 1", sessionId)[0];
  }

  /** The oldest first, so that a conversation comes before its forks. */
  nextDue(pass: number): Conversation | undefined {
    return this.#where("due_in_pass = ? ORDER BY started_at LIMIT 1", pass)[0];
  }

  save(conversation: Conversation): void {
    const { key, sessionId, startedAt, dueInPass = null, held } = conversation;
    this.#sql.exec(
      "INSERT OR REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?)",
      key,
      sessionId,
      startedAt,
      dueInPass,
      held?.deferral.deferral_id ?? null,
      JSON.stringify(conversation),
    );
  }

  parentOf({ key, parentId }: Conversation): Conversation | undefined {
    const parent = parentId === undefined ? undefined : (this.find(parentId) ?? this.inSession(parentId));
    return parent?.key === key ? undefined : parent;
  }

  /** A fork starts out knowing what its parent knows. */
  known(conversation: Conversation): Known[] {
    const key = conversation.position > 0 ? conversation.key : this.parentOf(conversation)?.key;
    const [row] = this.#sql.exec<{ known: string }>("SELECT known FROM cursors WHERE key = ?", key ?? null);
    return row ? JSON.parse(row.known) : [];
  }

  /** Moves past a window, and gives the conversation as it then stands. `revision` is that of the rest. */
  advance(conversation: Conversation, messages: Known[], count: number, revision?: string): Conversation {
    const known = remember(this.known(conversation), messages);
    this.#sql.exec("INSERT OR REPLACE INTO cursors VALUES (?, ?)", conversation.key, JSON.stringify(known));
    const { observed, position } = conversation;
    const advanced = {
      ...conversation,
      position: position + count,
      observed: observed && revision ? { ...observed, revision } : undefined,
      followsDrop: false,
      dropped: [],
      held: undefined,
    };
    this.save(advanced);
    return advanced;
  }

  recordGap({ sourceClass, sessionId }: Conversation, reason: Gap["reason"], position: number): void {
    const gap: Gap = {
      reason,
      source_class: sourceClass,
      session_id: sessionId,
      before_position: position,
      recorded_at: timestamp(Date.now()),
    };
    this.#sql.exec("INSERT INTO gaps (record) VALUES (?)", JSON.stringify(gap));
    this.#parts.audit.append({ event_type: "transcript.gap", status: "recorded", reason });
  }

  drop(request: DropRequest): Result<DropRequest> {
    const [conversation] = this.#where("deferral_id = ?", request.deferral_id);
    if (!conversation?.held) return refuse("validation_failed", NOT_FOUND, "No deferred window has that id.");
    const { deferral, messages, offenderMark, revisionAfter } = conversation.held;
    const released = { ...conversation, held: undefined, readAgainAtMs: 0 };

    if (request.what === "message") {
      if (!offenderMark) {
        return refuse("conflict", "no_offender", "No single message is to blame. Drop the window instead.");
      }
      this.save({ ...released, dropped: [...conversation.dropped, offenderMark] });
    } else if (messages.length === 0) {
      // None of it could be read, so there is nothing to move past. It is left alone until it changes.
      this.save({ ...released, readAgainAtMs: undefined });
    } else {
      const advanced = this.advance(released, messages, deferral.message_count, revisionAfter);
      this.save({ ...advanced, followsDrop: true });
      this.recordGap(conversation, "dropped", advanced.position + 1);
    }
    this.#parts.audit.append({
      event_type: `transcript.${request.what}_dropped`,
      status: "succeeded",
      subject_id: request.deferral_id,
      reason: deferral.reason,
    });
    return ok(request);
  }

  deferredCount(): number {
    return this.#sql.exec<{ count: number }>("SELECT count(deferral_id) AS count FROM conversations").one()
      .count;
  }

  deferred(): Deferral[] {
    return this.#where(`deferral_id IS NOT NULL ORDER BY deferral_id DESC LIMIT ${MAX_LISTED}`).flatMap(
      ({ held }) => held?.deferral ?? [],
    );
  }

  gaps(): Gap[] {
    return this.#records(`SELECT record FROM gaps ORDER BY id DESC LIMIT ${MAX_LISTED}`);
  }

  #where(clause: string, ...values: SqlStorageValue[]): Conversation[] {
    return this.#records(`SELECT record FROM conversations WHERE ${clause}`, ...values);
  }

  #records<Value>(query: string, ...values: SqlStorageValue[]): Value[] {
    return this.#sql
      .exec<{ record: string }>(query, ...values)
      .toArray()
      .map(({ record }) => JSON.parse(record));
  }
}
