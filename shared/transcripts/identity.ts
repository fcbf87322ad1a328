import type { ConversationEntry } from "../channels/conversation-map.ts";
import type { Session } from "./hermes-sessions.ts";
import type { Allowlist } from "./settings.ts";

/** A conversation that the exporter looks at. */
export interface Identified {
  /** The first session's id, which stays when compaction moves the conversation to a child. */
  key: string;
  sourceClass: string;
  /** Whether it reached Hermes through Hermes' own gateway, and so not through our channels. */
  native: boolean;
  ambiguous: boolean;
  busy: boolean;
}

type Identity = Identified | "not_allowed" | "not_owner";

export type EntriesBySession = Map<string, ConversationEntry[]>;

export function bySession(entries: ConversationEntry[]): EntriesBySession {
  const index: EntriesBySession = new Map();
  for (const entry of entries) {
    for (const id of new Set([entry.session_id, entry.effective_session_id])) {
      index.set(id, [...(index.get(id) ?? []), entry]);
    }
  }
  return index;
}

const isNumber = (id: string): boolean => id.startsWith("+");

function whose({ source, user_id }: Session, { userIds }: Allowlist): "owner" | "other" | "unknown" {
  const ownIds = (Object.hasOwn(userIds, source) && userIds[source]) || [];
  if (!user_id) return "unknown";
  if (ownIds.includes(user_id.toLowerCase())) return "owner";
  // Signal names a person by number or by UUID, and one kind says nothing about the other.
  return ownIds.some((id) => isNumber(id) === isNumber(user_id)) ? "other" : "unknown";
}

/** `byHand` is for the canary, which the owner has named and so vouches for. */
export function identify(
  session: Session,
  map: EntriesBySession,
  { allowlist, ownerId, byHand }: { allowlist: Allowlist; ownerId: string; byHand: boolean },
): Identity {
  const root = session._lineage_root_id ?? session.id;
  const entries = [...(map.get(root) ?? []), ...(map.get(session.id) ?? [])];
  const [entry] = entries;
  const sourceClass = entry?.channel ?? session.source;
  const isAllowed = allowlist.sources.includes(sourceClass);
  if (session.is_internal_child || !(isAllowed || byHand)) return "not_allowed";

  const user = whose(session, allowlist);
  if (entry ? entries.every(({ owner_id }) => owner_id !== ownerId) : user === "other") return "not_owner";
  const ambiguous = entry
    ? entries.some(({ owner_id, channel }) => owner_id !== ownerId || channel !== entry.channel) ||
      (Boolean(session.user_id) && user !== "owner")
    : !byHand && (user === "unknown" || allowlist.groups.includes(sourceClass));
  return {
    key: entry?.session_id ?? root,
    sourceClass: isAllowed ? sourceClass : "canary",
    native: !entry,
    ambiguous,
    busy: entries.some(({ busy }) => busy),
  };
}
