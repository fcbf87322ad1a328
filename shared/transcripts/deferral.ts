export const DEFERRAL_REASONS = {
  ambiguous_identity: "Hermes does not show for certain that only you took part in this conversation.",
  malformed_content: "Hermes gave something that is not a well-formed message.",
  redaction_failure: "The check for secrets could not be completed.",
  credential_url: "A message holds a URL with credentials in it.",
  too_large: "One turn is too long to hand to Muninn.",
} as const;

export type DeferralReason = keyof typeof DEFERRAL_REASONS;

/** A window that was held back, as the owner sees it. It quotes nothing, since the text may be the problem. */
export interface Deferral {
  deferral_id: string;
  reason: DeferralReason;
  source_class: string;
  /** Hermes' id, by which the owner can look the conversation up there. */
  session_id: string;
  deferred_at: string;
  message_count: number;
  /** The offending message, if one message is to blame. */
  message: { role: string; occurred_at: string } | null;
}

export const GAP_REASONS = {
  compacted: "Turns may be missing: Hermes no longer showed them when they were first read.",
  dropped: "You dropped a window.",
} as const;

export interface Gap {
  reason: keyof typeof GAP_REASONS;
  source_class: string;
  session_id: string;
  /** The position of the first message after it. */
  before_position: number;
  recorded_at: string;
}
