import { bookmark } from "../../shared/channels/history.ts";
import type { Reply } from "../../shared/channels/service.ts";
import { type CoreSettings, isLiveRoute } from "../../shared/channels/settings.ts";
import { type Content, closingWords, delayed, type Turn, unanswered } from "../../shared/channels/turn.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { type Refusal, refuse } from "../../shared/errors/result.ts";
import { findSession, runTurn, type TurnProgress } from "../../shared/hermes/turn.ts";
import type { Bindings } from "../../shared/platform/settings.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/platform/time.ts";
import { reach } from "../../shared/platform/upstream.ts";
import type { AuditStream } from "../base/audit-stream.ts";
import { backoffMs, type JobResult, type Outbox } from "../base/outbox.ts";
import { loadContent, storedKeys } from "./attachments.ts";
import type { Audience } from "./audience.ts";
import type { TurnStore } from "./turn-store.ts";

const MAX_RETRY_GAP_MS = 30 * SECOND_MS;
/** Hermes at its limit of parallel runs usually has room a moment later. */
const QUIET_RETRIES_WHEN_BUSY = 3;
const LATE_AFTER_MS = 10 * MINUTE_MS;
const ANSWER_SEPARATOR = "\n\n---\n\n";

export const DEAD_ROUTE = refuse("policy_denied", "dead_route", "No answer could be sent back this way.");

interface Parts {
  settings: CoreSettings;
  env: Bindings & { BUCKET: R2Bucket };
  storage: DurableObjectStorage;
  turns: TurnStore;
  audience: Audience;
  outbox: Outbox;
  audit: AuditStream;
}

/** "Unlock the door" from yesterday should not read as if it were said now. */
function instructionsFor({ message, content }: Turn, nowMs: number): string | undefined {
  const isLate = nowMs - Date.parse(message.received_at) > LATE_AFTER_MS;
  const warning = `This message was sent at ${message.received_at} and was delayed. Ask before acting on anything that was tied to that moment.`;
  return [content?.instructions, isLate && warning].filter(Boolean).join("\n\n") || undefined;
}

/** Takes turns to Hermes, and their answers back to where they came from. */
export class TurnRunner {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** One job for each session is what keeps its turns one at a time. */
  async runNext(sessionId: string): Promise<JobResult> {
    const { settings, env, turns } = this.#parts;
    const [turn] = turns.openIn(sessionId, 1);
    if (!turn || !settings.hermes || !settings.channels.includes(turn.message.channel)) return undefined;
    if (turn.state === "running") return this.fail(turn, unanswered({ kind: "lost", reason: "interrupted" }));
    if (turn.route && !isLiveRoute(settings, turn.route)) return this.cancel(turn, DEAD_ROUTE);

    const hermes = reach(settings.hermes, env);
    const session = await findSession(hermes, turns.effectiveId(sessionId) ?? sessionId);
    if (session.kind === "not-started") return this.#delay(turn, session.reason);
    const content = await loadContent(
      turn.content as Content,
      env.BUCKET,
      settings.signal && reach(settings.signal.upstream, env),
    );
    if (!content.ok)
      return content.code === "connector_unavailable" ? this.#retryLater(turn) : this.fail(turn, content);

    // Saved before anything is sent. If this object dies now, the turn is found running, and is not repeated.
    const running: Turn = { ...turn, state: "running", startedAtMs: Date.now() };
    turns.save(running);
    turns.setEffectiveId(sessionId, session.sessionId);
    const shown = this.#showTo(running);
    const outcome = await runTurn(hermes, {
      ...content.value,
      sessionId: session.sessionId,
      instructions: instructionsFor(turn, Date.now()),
      timeoutMs: settings.turnTimeoutMs,
      onProgress: shown.onProgress,
    });
    if (outcome.kind === "not-started") return this.#delay(turn, outcome.reason);
    if (outcome.kind !== "answered") return this.fail(running, unanswered(outcome));
    turns.setEffectiveId(sessionId, outcome.sessionId);
    const { text, truncated, usage } = outcome;
    return this.#end({ ...running, state: "answered", answer: { text, truncated, usage } }, shown.unseen);
  }

  fail(turn: Turn, refusal: Refusal): JobResult {
    return this.#end({ ...turn, state: "failed", refusal });
  }

  /** Ends a turn with no word to anyone. */
  cancel(turn: Turn, refusal: Refusal): JobResult {
    return this.#end({ ...turn, state: "cancelled", refusal, isOwed: false });
  }

  /** Gives an ended turn to the browsers that wait for it. They were shown `unseen` before it. */
  handOver(turn: Turn, unseen: Turn[] = []): void {
    const { turns, audience } = this.#parts;
    const { message, answer, refusal, questions } = turn;
    const whole = [...unseen.map(closingWords), answer?.text].join(ANSWER_SEPARATOR);
    if (audience.isWaitingFor(message.message_id)) {
      for (const seen of [...unseen, turn]) turns.save({ ...seen, isOwed: false });
      if (answer && questions) turns.setBookmark(message.ody_session, bookmark(questions, whole));
    }
    if (refusal) audience.dismiss(message.message_id, { type: "failed", refusal });
    else
      audience.dismiss(
        message.message_id,
        { type: "done", truncated: answer?.truncated ?? false, usage: answer?.usage },
        whole,
      );
  }

  /** A browser cannot be written to first, so what it has missed comes before its next answer. */
  #showTo({ message, route }: Turn): { unseen: Turn[]; onProgress?(progress: TurnProgress): void } {
    if (route) return { unseen: [] };
    const { turns, audience } = this.#parts;
    const unseen = turns.unseenIn(message.ody_session);
    let missed = unseen.map((turn) => closingWords(turn) + ANSWER_SEPARATOR).join("");
    const onProgress = (progress: TurnProgress): void => {
      if (missed) audience.show(message.message_id, { type: "delta", text: missed });
      missed = "";
      audience.show(message.message_id, progress);
    };
    return { unseen, onProgress };
  }

  #end(turn: Turn, unseen?: Turn[]): JobResult {
    const { storage, turns, outbox, audit } = this.#parts;
    const { message, state, route, answer, refusal } = turn;
    const { message_id: key } = message;
    const ended = { ...turn, content: undefined, answer: route ? undefined : answer, endedAtMs: Date.now() };
    const images = storedKeys(turn.content);
    storage.transactionSync(() => {
      turns.save(ended);
      if (images.length > 0) outbox.add("discard", key, Date.now(), images);
      if (route && state !== "cancelled") this.#reply({ key, route, text: closingWords(turn) });
      audit.append({
        event_type: `turn.${state}`,
        status: answer ? "success" : "failure",
        subject_id: key,
        interface: message.channel,
        result_hash: answer && sha256(answer.text),
        count: answer && Buffer.byteLength(answer.text),
        reason: refusal?.reason,
      });
      if (!route) this.handOver(ended, unseen);
    });
    return turns.openIn(message.ody_session, 1).length > 0 ? { againAtMs: Date.now() } : undefined;
  }

  #retryLater(turn: Turn): JobResult {
    this.#parts.turns.save({ ...turn, attempts: turn.attempts + 1 });
    return { againAtMs: Date.now() + backoffMs(turn.attempts, MAX_RETRY_GAP_MS) };
  }

  /** Puts the turn back in the queue, and tells whoever waits in its conversation. */
  #delay(first: Turn, reason: string): JobResult {
    const { turns, audience, outbox } = this.#parts;
    const later = this.#retryLater(first);
    if (reason === "busy" && first.attempts < QUIET_RETRIES_WHEN_BUSY) return later;
    const refusal = delayed(reason);
    for (const turn of turns.openIn(first.message.ody_session)) {
      const { message, route, isFollowUp, wasToldOfDelay } = turn;
      audience.dismiss(message.message_id, { type: "failed", refusal });
      if (wasToldOfDelay || isFollowUp) continue;
      turns.save({ ...turn, wasToldOfDelay: true });
      if (route)
        this.#reply({ key: `${message.message_id}:delayed`, route, text: `Pantheon: ${refusal.message}` });
      else outbox.add("tell-outage", "", Date.now(), refusal.message);
    }
    return later;
  }

  #reply(reply: Reply): void {
    this.#parts.outbox.add("reply", reply.key, Date.now(), reply);
  }
}
