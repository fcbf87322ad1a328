import { CONVERSATION_MIGRATIONS } from "../../migrations/conversation/index.ts";
import type { Approval } from "../../shared/calls/approval.ts";
import type { ConversationEntry } from "../../shared/channels/conversation-map.ts";
import { followUpText } from "../../shared/channels/follow-up.ts";
import { bookmark, bookmarkOf, questionsHash, withRecap } from "../../shared/channels/history.ts";
import {
  type Inbound,
  messageIdOf,
  normalise,
  sessionIdOf,
  TEXT_TOO_LONG,
} from "../../shared/channels/message.ts";
import type { Letter, Question, Reply, TurnRecord } from "../../shared/channels/service.ts";
import { CHANNEL_OFF, type CoreSettings, isLiveRoute } from "../../shared/channels/settings.ts";
import { type Content, closingWords, type Turn } from "../../shared/channels/turn.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { ok, type Refusal, type Result, refuse } from "../../shared/errors/result.ts";
import { MAX_TEXT_LENGTH } from "../../shared/hermes/turn.ts";
import { DAY_MS, HOUR_MS } from "../../shared/platform/time.ts";
import { MAIN, type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";
import type { Notifier } from "../notifier/notifier.ts";
import { storeAttachments } from "./attachments.ts";
import { Audience } from "./audience.ts";
import { DEAD_ROUTE, TurnRunner } from "./turn-runner.ts";
import { TurnStore } from "./turn-store.ts";

const MAX_OPEN_TURNS = 200;
/** Longer than an email may be old, so that no copy of one is taken for new. */
const MIN_MEMORY_MS = 14 * DAY_MS;

const QUEUE_FULL = refuse(
  "rate_limited",
  "queue_full",
  `The message was not passed on: ${MAX_OPEN_TURNS} are already waiting for Hermes.`,
);
const KEY_REUSED = refuse(
  "conflict",
  "key_reused",
  "This Idempotency-Key was used for another request, or too long ago.",
);
const RESTORED = refuse("conflict", "restored", "A backup was restored, so this message was not run again.");

interface ConversationEnv extends ObjectEnv {
  BUCKET: R2Bucket;
  NOTIFIER: DurableObjectNamespace<Notifier>;
}

/** Every conversation with Hermes: which session it is, and each message's one turn. */
export class Conversation extends PantheonObject<CoreSettings, ConversationEnv> {
  readonly #turns = new TurnStore(this.sql);
  readonly #audience = new Audience();
  readonly #runner: TurnRunner;

  constructor(ctx: DurableObjectState, env: ConversationEnv) {
    super(ctx, env, "conversation", CONVERSATION_MIGRATIONS);
    const { settings, outbox, audit } = this;
    const turns = this.#turns;
    this.#runner = new TurnRunner({
      settings,
      env,
      storage: ctx.storage,
      turns,
      audience: this.#audience,
      outbox,
      audit,
    });
    this.holdsWork = () => turns.recent(1).length > 0;
    this.afterRestore = () => {
      for (const turn of turns.open()) this.#runner.cancel(turn, RESTORED);
      turns.forgetApprovals();
      this.memory.set("restored-at", Date.now());
      this.sql.exec("DELETE FROM jobs WHERE kind IN ('turn', 'reply', 'tell-outage')");
    };

    outbox.handle("turn", ({ key }) => this.#runner.runNext(key));
    outbox.handle<Reply>(
      "reply",
      async ({ payload }) => void (await env.NOTIFIER.getByName(MAIN).reply(payload)),
    );
    outbox.handle<string>("tell-outage", async ({ payload: text }) => {
      const key = `hermes-down:${Math.floor(Date.now() / HOUR_MS)}`;
      return void (await env.NOTIFIER.getByName(MAIN).notify("channels", { key, text }));
    });
    outbox.handle<string[]>("discard", async ({ payload }) => void (await env.BUCKET.delete(payload)));
    outbox.handle("prune", () => {
      const keptMs = Math.max(settings.retention.arguments, MIN_MEMORY_MS);
      return turns.prune(Date.now() - keptMs, Date.now() - DAY_MS)
        ? { againAtMs: Date.now() + DAY_MS }
        : undefined;
    });
    // The messages of a channel that was off for a while have no job.
    for (const { message } of turns.open()) outbox.add("turn", message.ody_session, Date.now());
  }

  async accept(letter: Letter): Promise<Result> {
    const { owner } = this.settings;
    const messageId = messageIdOf(owner, letter);
    if (this.#turns.find(messageId)) return ok(null);
    const refusal = this.#refusalOf(letter);
    if (refusal) return refusal;
    const attachments = await storeAttachments(this.env.BUCKET, messageId, letter.attachments);
    this.#enqueue(letter, sessionIdOf(owner, letter.channel, letter.conversation), attachments);
    return ok(null);
  }

  async ask(question: Question): Promise<Result<ReadableStream<Uint8Array>>> {
    const { owner } = this.settings;
    const { channel, conversation, earlier, text } = question;
    const messageId = messageIdOf(owner, question);
    const fingerprint = sha256(
      JSON.stringify([channel, conversation ?? bookmarkOf(earlier), text, question.attachments]),
    );
    // Asking again for an answer that never arrived is a retry, whether or not the client says so.
    const sameTurn = (): Turn | undefined =>
      this.#turns.find(messageId) ??
      this.#turns
        .owedFor(fingerprint)
        .find(({ message }) => !this.#audience.isWaitingFor(message.message_id));

    let same = sameTurn();
    if (same) return this.#rejoin(same, fingerprint);
    const refusal = this.#refusalOf(question);
    if (refusal) return refusal;
    const attachments = await storeAttachments(this.env.BUCKET, messageId, question.attachments);
    same = this.#turns.find(messageId);
    if (same) return this.#rejoin(same, fingerprint);

    const recognised =
      conversation === undefined && earlier.length > 0 && this.#turns.sessionAt(channel, bookmarkOf(earlier));
    const sessionId =
      recognised ||
      sessionIdOf(
        owner,
        channel,
        conversation === undefined ? `opened by ${messageId}` : `named ${conversation}`,
      );
    const isNew = this.#turns.effectiveId(sessionId) === undefined;
    const questions =
      conversation === undefined ? questionsHash([...earlier, { role: "user", text }]) : undefined;
    const inbound = isNew ? { ...question, text: withRecap(earlier, text) } : question;
    this.#enqueue(inbound, sessionId, attachments, { fingerprint, questions, isOwed: true });
    if (questions) this.#turns.setBookmark(sessionId, bookmark(questions));
    return ok(this.#audience.join(messageId, true));
  }

  /** A call names no conversation. It belongs to one only if no other had a turn running when it was made. */
  follow(approval: Approval): void {
    const { approval_id, short_id, workload_id, state, created_at, expires_at } = approval;
    if (!short_id || workload_id !== this.settings.hermesWorkload) return;
    // A restored Ledger settles what the backup had open, and Hermes may be long past that.
    if (Date.parse(created_at) < (this.memory.get<number>("restored-at") ?? 0)) return;
    const candidates = this.#turns.runningAt(Date.parse(created_at));
    const [origin] = candidates;
    if (!origin || candidates.some(({ message }) => message.ody_session !== origin.message.ody_session))
      return;

    const { message, route, isFollowUp = false } = origin;
    this.#turns.awaitApproval(
      approval_id,
      message.ody_session,
      state === "pending" ? Date.parse(expires_at) : Date.now(),
    );
    const text = followUpText(approval, isFollowUp);
    if (text === undefined) return;
    const inbound = {
      channel: message.channel,
      key: `follow-up ${approval_id}`,
      text,
      attachments: [],
      route,
    };
    if (!this.#refusalOf(inbound))
      this.#enqueue(inbound, message.ody_session, [], { isFollowUp: true, isOwed: !route });
  }

  backlog(): number {
    return this.#turns.openCount();
  }

  entries(): ConversationEntry[] {
    return this.#turns.entries(this.settings.owner.id, Date.now());
  }

  recent(): TurnRecord[] {
    return this.#turns.recent().map((turn) => ({
      message: turn.message,
      state: turn.state,
      reason: turn.refusal?.reason ?? null,
      unseen_answer: turn.isOwed && turn.endedAtMs !== undefined ? closingWords(turn) : null,
    }));
  }

  #refusalOf({ channel, route, text, instructions = "" }: Inbound): Refusal | undefined {
    if (!this.settings.channels.includes(channel)) return CHANNEL_OFF;
    if (route && !isLiveRoute(this.settings, route)) return DEAD_ROUTE;
    if (Math.max(text.length, instructions.length) > MAX_TEXT_LENGTH) return TEXT_TOO_LONG;
    return this.#turns.openCount() >= MAX_OPEN_TURNS ? QUEUE_FULL : undefined;
  }

  #enqueue(
    inbound: Inbound,
    sessionId: string,
    attachments: Content["attachments"],
    more?: Partial<Turn>,
  ): void {
    const { text, instructions, route } = inbound;
    const message = normalise(this.settings.owner, inbound, sessionId, Date.now());
    if (this.#turns.find(message.message_id)) return;
    this.ctx.storage.transactionSync(() => {
      this.#turns.save({
        message,
        state: "queued",
        content: { text, instructions, attachments },
        route,
        attempts: 0,
        ...more,
      });
      this.audit.append({
        event_type: more?.isFollowUp ? "channel.follow_up" : "channel.message",
        status: "accepted",
        subject_id: message.message_id,
        interface: message.channel,
        argument_hash: sha256(text),
        count: Buffer.byteLength(text),
      });
      this.outbox.add("turn", sessionId, Date.now());
      this.outbox.add("prune", "", Date.now() + DAY_MS);
    });
  }

  #rejoin(turn: Turn, fingerprint: string): Result<ReadableStream<Uint8Array>> {
    const { message, state, answer } = turn;
    if (turn.fingerprint !== fingerprint || (state === "answered" && !answer)) return KEY_REUSED;
    const events = this.#audience.join(message.message_id, state === "queued");
    if (turn.endedAtMs === undefined) this.outbox.add("turn", message.ody_session, Date.now());
    else this.#runner.handOver(turn);
    return ok(events);
  }
}
