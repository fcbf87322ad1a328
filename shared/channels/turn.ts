import { type Refusal, refuse } from "../errors/result.ts";
import type { TurnOutcome, Usage } from "../hermes/turn.ts";
import type { Attachment, ChannelMessage, PushRoute } from "./message.ts";
import type { TurnState } from "./service.ts";

export interface Content {
  text: string;
  instructions?: string;
  /** An image that came with the message waits in the bucket, under `key`. */
  attachments: (Exclude<Attachment, { kind: "image" }> | { kind: "stored"; key: string })[];
}

/** One message on its way to Hermes and back. */
export interface Turn {
  message: ChannelMessage;
  state: TurnState;
  /** Kept only until the turn ends. */
  content?: Content;
  route?: PushRoute;
  isFollowUp?: boolean;
  /** For a browser: what tells this request from others, and whether the answer has yet to reach it. */
  fingerprint?: string;
  isOwed?: boolean;
  /** For a client that keeps the history: the hash of its questions so far. */
  questions?: string;
  /** How often Hermes could not start it, and whether the owner has heard so. */
  attempts: number;
  wasToldOfDelay?: boolean;
  startedAtMs?: number;
  endedAtMs?: number;
  answer?: { text: string; truncated: boolean; usage?: Usage };
  refusal?: Refusal;
}

export function delayed(reason: string): Refusal {
  const why = reason === "wrong_credential" ? "Hermes refuses Pantheon's key" : "Hermes is not answering";
  return refuse(
    "connector_unavailable",
    reason,
    `${why}. Your message is kept, and will be answered once it is back.`,
  );
}

export function unanswered({ kind, reason }: Extract<TurnOutcome, { kind: "refused" | "lost" }>): Refusal {
  if (kind === "refused") return refuse("validation_failed", reason, "Hermes refused this message.");
  return refuse(
    "outcome_unknown",
    reason,
    "Hermes started on your message, but gave no complete answer. It may have acted on it, so it is not sent again. Ask what was done.",
  );
}

/** What the owner reads once a turn has ended. */
export function closingWords({ answer, refusal }: Turn): string {
  if (!answer) return `Pantheon: ${refusal?.message}`;
  if (answer.text.trim() === "") return "Pantheon: Hermes finished, and had nothing to say.";
  return answer.truncated ? `${answer.text}\n\nPantheon: this answer was cut short.` : answer.text;
}
