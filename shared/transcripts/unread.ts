import type { Row, Said } from "./rows.ts";

/** Compaction keeps a conversation's first few messages and its latest, so those are what is remembered. */
const FIRST_REMEMBERED = 16;
const LATEST_REMEMBERED = 2000;
/** The rows of one compaction are written within this many seconds. */
const ONE_WRITE_SECONDS = 1;

/** A message that has been dealt with. `mark` is a keyed hash of its role and text. */
export interface Known {
  id: number;
  at: number;
  mark: string;
}

export interface Unread extends Said, Known {
  /** Messages before this one may be missing for good. */
  gapBefore?: true;
}

export interface View {
  rows: Row[];
  showsCompacted: boolean;
  /** Whether older rows were wanted and could not be read. */
  cutShort: boolean;
}

/** The messages between two summaries, and the time of the summary before them. */
interface Stretch {
  summaryAt: number;
  messages: Unread[];
}

export function remember(known: Known[], messages: Known[]): Known[] {
  const all = [...known, ...messages.map(({ id, at, mark }) => ({ id, at, mark }))];
  all.splice(FIRST_REMEMBERED, all.length - FIRST_REMEMBERED - LATEST_REMEMBERED);
  return all;
}

const isSame = (a: Known, b: Known | undefined): boolean => a.mark === b?.mark && a.at === b.at;

/** Where the last message that we dealt with stands: under its old id, or else with its old time. */
function placeOf(rows: (Row | Unread)[], known: Known[]): number {
  const marks = new Map(known.map(({ id, mark }) => [id, mark]));
  const byId = rows.findLastIndex((row) => "mark" in row && marks.get(row.id) === row.mark);
  const last = known.at(-1);
  if (!last || rows[byId]?.id === last.id || known.filter((other) => isSame(last, other)).length > 1)
    return byId;
  return Math.max(
    byId,
    rows.findIndex((row) => "mark" in row && isSame(row, last)),
  );
}

/** How many messages at the start of a rewritten conversation are ones that we know, in their order. */
function copiedOpening(messages: Known[], known: Known[]): number {
  let count = 0;
  for (const { mark } of known) if (mark === messages[count]?.mark) count++;
  return count;
}

/** How many messages just before a summary repeat the conversation's first ones. */
function copiedHead(messages: Known[], history: Known[], summaryAt: number): number {
  const first = [...history.slice(0, FIRST_REMEMBERED), ...messages.slice(0, FIRST_REMEMBERED)];
  const most = Math.min(FIRST_REMEMBERED, messages.length, (history.length + messages.length) >> 1);
  const isCopy = (copy: Known, index: number): boolean =>
    isSame(copy, first[index]) ||
    (copy.mark === first[index]?.mark && Math.abs(summaryAt - copy.at) < ONE_WRITE_SECONDS);
  for (let count = most; count > 0; count--) if (messages.slice(-count).every(isCopy)) return count;
  return 0;
}

/**
 * How many messages after a summary repeat what came before it. `joins` says that they lead up to the last
 * message of the history in just one way, which proves that nothing between the two is missing.
 */
function copiedTail(
  { messages, summaryAt }: Stretch,
  history: Known[],
  isLast: boolean,
): { count: number; joins: boolean } {
  const runs = history.slice(-LATEST_REMEMBERED).flatMap((_, start, latest) => {
    let count = 0;
    let timed = false;
    for (let copy = messages[0]; copy && copy.mark === latest[start + count]?.mark; copy = messages[count]) {
      timed ||= isSame(copy, latest[start + count]);
      count++;
    }
    return count > 0 ? [{ count, timed, joins: start + count === latest.length }] : [];
  });
  // A copy has its original's time, or that of the compaction. Otherwise the same words were said again.
  const mayBeRestamped = (messages[0]?.at ?? 0) >= summaryAt;
  const timed = runs.filter((run) => run.timed);
  // One matching message is chance, unless it ends the history or was itself kept through a later compaction.
  const likely =
    timed.length > 0 || !mayBeRestamped ? timed : runs.filter((run) => run.joins || run.count > 1 || !isLast);
  const joining = likely.filter((run) => run.joins);
  const count = Math.max(0, ...(joining.length > 0 ? joining : likely).map((run) => run.count));
  return { count, joins: joining.length === 1 };
}

/**
 * The messages that come after those we know. Hermes has no cursor: when it compacts, it writes the first
 * few messages, a summary and the latest few again under new ids. So copies are recognised by their text,
 * and only beside a summary or after a rewrite. Anywhere else, the same words twice are two messages.
 */
export function unreadOf(view: View, known: Known[], markOf: (said: Said) => string): Unread[] {
  const rows = view.rows.map((row) => (row.kind === "said" ? { ...row, mark: markOf(row) } : row));
  const place = placeOf(rows, known);
  const stretches: Stretch[] = [{ summaryAt: 0, messages: [] }];
  for (const row of rows.slice(place + 1)) {
    if (row.kind === "summary") stretches.push({ summaryAt: row.at, messages: [] });
    if (row.kind === "said") stretches.at(-1)?.messages.push(row);
  }

  const history = [...known];
  const unread: Unread[] = [];
  let gap = place < 0 && view.cutShort;
  for (const [index, stretch] of stretches.entries()) {
    const following = stretches[index + 1];
    let { messages } = stretch;
    if (index > 0) {
      const { count, joins } = copiedTail(stretch, history, !following);
      const sawOriginals = view.showsCompacted && (place >= 0 || unread.length > 0);
      gap = !joins && !sawOriginals;
      messages = messages.slice(count);
    } else if (place < 0) {
      const count = copiedOpening(messages, known);
      if (count > 1 || following) messages = messages.slice(count);
    }
    if (following && view.showsCompacted) {
      messages = messages.slice(0, messages.length - copiedHead(messages, history, following.summaryAt));
    }
    for (const message of messages) {
      unread.push(gap ? { ...message, gapBefore: true } : message);
      history.push(message);
      gap = false;
    }
  }
  return unread;
}
