import { sha256 } from "../crypto/hash.ts";
import { DAY_MS, SECOND_MS } from "../platform/time.ts";
import type { Row } from "./rows.ts";
import type { Unread } from "./unread.ts";

/** A window ends with the last whole turn that fits these, or with its first turn if that alone does not. */
const WINDOW_MESSAGES = 100;
const WINDOW_LENGTH = 40_000;

/** A tool call or approval that has stood this long belongs to a turn that died. */
export const ABANDONED_AFTER_MS = DAY_MS;

export interface Observation {
  revision: string;
  /** The pass that first saw this revision, and when. */
  pass: number;
  atMs: number;
}

export function revisionOf(unread: Unread[], rows: Row[]): string {
  return sha256(JSON.stringify([rows.at(-1), unread.map(({ id, at, mark }) => [id, at, mark])]));
}

/** Any change restarts the count. */
export function observe(before: Observation | undefined, now: Observation): Observation {
  return before?.revision === now.revision ? before : now;
}

/** Splits messages into windows of whole turns. What follows the last answer is left for later. */
export function windowsOf(unread: Unread[]): Unread[][] {
  const windows: Unread[][] = [];
  let turn: Unread[] = [];
  let length = 0;
  for (const [index, message] of unread.entries()) {
    turn.push(message);
    const endsTurn = message.role === "assistant" && unread[index + 1]?.role !== "assistant";
    if (!endsTurn || !turn.some(({ role }) => role === "user")) continue;

    const turnLength = turn.reduce((sum, { text }) => sum + text.length, 0);
    const open = windows.at(-1);
    if (open && open.length + turn.length <= WINDOW_MESSAGES && length + turnLength <= WINDOW_LENGTH) {
      open.push(...turn);
      length += turnLength;
    } else {
      windows.push(turn);
      length = turnLength;
    }
    turn = [];
  }
  return windows;
}

function hasPendingCall(rows: Row[]): boolean {
  const turn = rows.slice(rows.findLastIndex((row) => row.kind === "said" && row.role === "user") + 1);
  const calls = turn.reduce((sum, row) => sum + (row.kind === "calls" ? row.count : 0), 0);
  return calls > turn.filter(({ kind }) => kind === "result").length || turn.at(-1)?.kind === "result";
}

/**
 * When the conversation's windows qualify, if it does not change. Our own channels say whether an approval
 * is open. For a `native` conversation, only the tool result that announced the approval does.
 */
export function qualifiesAtMs(
  rows: Row[],
  observed: Observation,
  { quietPeriodMs, native }: { quietPeriodMs: number; native: boolean },
): number {
  let activeAtMs = 0;
  let pendingUntilMs = hasPendingCall(rows) ? Infinity : 0;
  for (const row of rows) {
    activeAtMs = Math.max(activeAtMs, row.at * SECOND_MS);
    if (native && row.kind === "result")
      pendingUntilMs = Math.max(pendingUntilMs, row.approvalExpiresAtMs ?? 0);
  }
  // Hermes' clock may be ahead, but what we have seen cannot be newer than our seeing it.
  const quietAtMs = Math.min(activeAtMs, observed.atMs) + quietPeriodMs;
  return Math.max(quietAtMs, Math.min(pendingUntilMs, observed.atMs + ABANDONED_AFTER_MS));
}
