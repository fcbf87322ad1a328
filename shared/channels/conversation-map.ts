/** One of our own conversations, as the transcript exporter sees it. */
export interface ConversationEntry {
  /** The Hermes session id that we chose, and the one in effect after any compaction. */
  session_id: string;
  effective_session_id: string;
  channel: "signal" | "webui" | "email" | "affine";
  owner_id: string;
  /** A turn is queued or running, or an approval that belongs to it is open. */
  busy: boolean;
}
