import * as z from "zod";
import { ok, type Result } from "../errors/result.ts";
import { getJson, UNREADABLE } from "../hermes/api.ts";
import type { Send } from "../platform/upstream.ts";
import { HermesMessage, type Row, rowsOf } from "./rows.ts";

/** The most that Hermes gives at once. */
export const SESSIONS_PER_PAGE = 200;
const MESSAGES_PER_PAGE = 500;
const PAGES_PER_SLICE = 20;
/** A slice ends early at this much text, to stay within what one RPC can carry. */
const SLICE_TEXT_LENGTH = 4_000_000;

/** The allowlist: titles and previews stop here. */
const Session = z.object({
  id: z.string(),
  source: z.string(),
  user_id: z
    .union([z.string(), z.number().transform(String)])
    .nullish()
    .catch(null),
  started_at: z.number().catch(0),
  last_active: z.number().nullish().catch(null),
  message_count: z.number().nullish().catch(null),
  parent_session_id: z.string().nullish(),
  _lineage_root_id: z.string().nullish(),
  is_internal_child: z.unknown().transform(Boolean).optional(),
});
export type Session = z.output<typeof Session>;

const SessionList = z.object({
  data: z.array(Session.nullable().catch(null)),
  has_more: z.boolean().optional(),
});

const MessageList = z.object({
  session_id: z.string().optional(),
  data: z.array(HermesMessage),
  pagination: z.object({ limit: z.int().positive().catch(MESSAGES_PER_PAGE) }).nullish(),
});

export interface SessionsPage {
  sessions: Session[];
  /** How many entries were too malformed to name a conversation. */
  unreadable: number;
  hasMore: boolean;
}

export interface MessagesRequest {
  sessionId: string;
  /** How many of the newest messages to leave out. */
  offset: number;
  /** Reading back stops at the page that reaches this row. */
  backToId: number;
}

export interface MessagesSlice {
  /** Another id than was asked for, if a child session has taken over. */
  sessionId: string;
  /** Oldest first. */
  rows: Row[];
  /** Whether this Hermes gives the rows that compaction hid. */
  showsCompacted: boolean;
  /** Where to go on, if older messages are still wanted. */
  nextOffset?: number;
}

export async function listSessions(send: Send, offset: number): Promise<Result<SessionsPage>> {
  const page = await getJson(
    send,
    `/api/sessions?limit=${SESSIONS_PER_PAGE}&offset=${Number(offset)}`,
    SessionList,
  );
  if (!page.ok) return page;
  const { data, has_more = data.length >= SESSIONS_PER_PAGE } = page.value;
  const sessions = data.filter((session) => session !== null);
  return ok({ sessions, unreadable: data.length - sessions.length, hasMore: has_more && data.length > 0 });
}

/**
 * Reads from the newest message backwards. One that arrives meanwhile shifts the pages so that they
 * overlap, and never so that a message falls between two.
 */
export async function readMessages(send: Send, request: MessagesRequest): Promise<Result<MessagesSlice>> {
  // A URL would resolve these as a step along its path.
  if (/^\.{0,2}$/.test(request.sessionId)) return UNREADABLE;
  const path = `/api/sessions/${encodeURIComponent(request.sessionId)}/messages`;
  let offset = Number(request.offset);
  let rows: Row[] = [];
  for (let pages = 1; ; pages++) {
    const query = `limit=${MESSAGES_PER_PAGE}&offset=${offset}&order=latest&include_compacted=true`;
    const page = await getJson(send, `${path}?${query}`, MessageList);
    if (!page.ok) return page;
    const { data, pagination, session_id = request.sessionId } = page.value;
    if ((data[0]?.id ?? 0) > (data.at(-1)?.id ?? 0)) data.sort((a, b) => a.id - b.id);
    rows = joinRows(data.flatMap(rowsOf), rows);
    offset += data.length;

    const slice = { sessionId: session_id, rows, showsCompacted: Boolean(pagination) };
    if (!pagination || data.length < pagination.limit || data.some(({ id }) => id <= request.backToId))
      return ok(slice);
    const length = rows.reduce((sum, row) => sum + (row.kind === "said" ? row.text.length : 0), 0);
    if (pages === PAGES_PER_SLICE || length > SLICE_TEXT_LENGTH) return ok({ ...slice, nextOffset: offset });
  }
}

export function joinRows(older: Row[], newer: Row[]): Row[] {
  const ids = new Set(newer.map(({ id }) => id));
  return [...older.filter(({ id }) => !ids.has(id)), ...newer];
}
