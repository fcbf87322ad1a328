import type { Refusal, Result } from "../errors/result.ts";
import type { TurnProgress, Usage } from "../hermes/turn.ts";
import type { Envelope } from "../platform/envelope.ts";
import type { Said } from "./history.ts";
import type { ChannelMessage, Inbound, PushRoute } from "./message.ts";

/** A message whose answer we send by ourselves. `conversation` is the channel's own name for it. */
export interface Letter extends Inbound {
  conversation: string;
  route: PushRoute;
}

/** A message whose sender waits for the answer. */
export interface Question extends Inbound {
  conversation?: string;
  earlier: Said[];
}

/** An answer ends with `done` or `failed`. */
export type AnswerEvent =
  TurnProgress | { type: "done"; truncated: boolean; usage?: Usage } | { type: "failed"; refusal: Refusal };

export interface Reply {
  key: string;
  route: PushRoute;
  text: string;
}

/** Core's `Conversations` entrypoint. Only the channels Worker is bound to it. */
export interface ConversationsService {
  /** Returns once the message is stored. */
  accept(request: Envelope<Letter>): Promise<Result>;
  /** Gives server-sent events, each with an `AnswerEvent` as its data. */
  ask(request: Envelope<Question>): Promise<Result<ReadableStream<Uint8Array>>>;
  /** Sends our own words, with no turn. */
  reply(request: Envelope<Reply>): Promise<void>;
  /** How many messages wait for Hermes. */
  backlog(request: Envelope): Promise<number>;
}

export type TurnState = "queued" | "running" | "answered" | "failed" | "cancelled";

export interface TurnRecord {
  message: ChannelMessage;
  state: TurnState;
  reason: string | null;
  /** An answer that no browser was there to receive. */
  unseen_answer: string | null;
}

/** A direct Signal message, from anyone. */
export interface Heard {
  sender: string;
  text: string;
}

export interface Listening {
  /** What the message must contain. */
  phrase: string;
  sender?: string;
}

/** The channels Worker's `Pairing` entrypoint, through which the operator hears one expected Signal message. */
export interface PairingService {
  /** With null, it stops. */
  listen(request: Envelope<Listening | null>): Promise<void>;
  heard(request: Envelope): Promise<Heard | null>;
}
