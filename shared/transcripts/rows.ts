import * as z from "zod";
import { FOLLOW_UP_MARK } from "../channels/follow-up.ts";
import { isObject } from "../json/canonical.ts";

/** The latest time that a `Date` can hold, in seconds. */
const MAX_EPOCH_SECONDS = 8.64e12;

interface Placed {
  /** Hermes' row id, which changes whenever it rewrites the conversation. */
  id: number;
  /** Seconds since the epoch. */
  at: number;
}

/** What the owner or the assistant said. A malformed one has the raw content as its text. */
export interface Said extends Placed {
  kind: "said";
  role: "user" | "assistant";
  text: string;
  malformed?: true;
}

/** All that leaves core of a Hermes message. Only `said` has any text. */
export type Row =
  | Said
  | (Placed & { kind: "summary" })
  | (Placed & { kind: "calls"; count: number })
  | (Placed & { kind: "result"; approvalExpiresAtMs?: number });

/** The allowlist: reasoning, tool names and every other field stop here. */
export const HermesMessage = z.object({
  id: z.int(),
  role: z.unknown().optional(),
  content: z.unknown().optional(),
  timestamp: z.unknown().optional(),
  tool_calls: z.unknown().optional(),
  finish_reason: z.unknown().optional(),
  display_kind: z.unknown().optional(),
});
export type HermesMessage = z.infer<typeof HermesMessage>;

const SUMMARY_START = /^\[(?:CONTEXT COMPACTION|CONTEXT SUMMARY\]:|PRIOR CONTEXT)/;
const PRIOR_CONTEXT = /^\[PRIOR CONTEXT[^\]]*\]([\s\S]*)\[END OF PRIOR CONTEXT/;
const MAX_MERGES = 32;
const SUMMARY_END = /--- END OF CONTEXT SUMMARY[^\n]{0,200}?---/;

/** How messages begin that Hermes, or we after an approval, write in the user's name. */
const SYNTHETIC = [
  "[System: ",
  "[IMPORTANT: Background process ",
  "[Your active task list was preserved",
  FOLLOW_UP_MARK,
];

/** What Hermes adds to a message's text: attachments with their paths, recalled memory and reasoning. */
const INSERTIONS = {
  user: /^\[(?:The user sent |If you need a closer look|System note:)[^\]]{0,4000}\]|^<memory-context>[\s\S]*?(?:<\/memory-context>|$(?![\s\S]))/gm,
  assistant: /^\s*<(think|thinking|reasoning)>[\s\S]*?(?:<\/\1>|$)|\bMEDIA: ?[~/]\S+/g,
};

/** A string, null or an array of parts, of which only text is kept. Anything else gives undefined. */
function textOf(content: unknown): string | undefined {
  if (content === null || content === undefined) return "";
  if (typeof content === "string") return content;
  if (!Array.isArray(content) || !content.every(isObject)) return undefined;
  const texts = content
    .filter(({ type }) => typeof type === "string" && /^(?:input_|output_)?text$/.test(type))
    .map(({ text }) => text);
  if (!texts.every((text) => typeof text === "string")) return undefined;
  return texts.join("\n") || (content.length > texts.length ? "[attachment]" : "");
}

/** Hermes may merge its summary into a real message, on either side of it, and later do so again. */
function textBesideSummaries(whole: string): string {
  let text = whole;
  for (let merges = 0; SUMMARY_START.test(text); merges++) {
    if (merges === MAX_MERGES) return "";
    const end = SUMMARY_END.exec(text);
    text = (PRIOR_CONTEXT.exec(text)?.[1] ?? (end ? text.slice(end.index + end[0].length) : "")).trim();
  }
  return text;
}

/** When the approval ends that a tool result says Heimdall is waiting for. */
function approvalExpiry(content: unknown): number | undefined {
  if (typeof content !== "string" || !content.includes("approval_required")) return undefined;
  return Date.parse(/expires_at\W{1,12}(\d{4}-[\d-]{5}T[\d:.]{8,12}Z)/.exec(content)?.[1] ?? "") || undefined;
}

export function rowsOf(message: HermesMessage): Row[] {
  const { id, role, content, timestamp, tool_calls: calls } = message;
  const isDated = typeof timestamp === "number" && timestamp >= 0 && timestamp < MAX_EPOCH_SECONDS;
  const placed = { id, at: isDated ? timestamp : 0 };
  if (role === "tool") return [{ ...placed, kind: "result", approvalExpiresAtMs: approvalExpiry(content) }];

  const whole = textOf(content)?.trim();
  const isSummary = SUMMARY_START.test(whole ?? "");
  const rows: Row[] = isSummary ? [{ ...placed, kind: "summary" }] : [];
  if (typeof role === "string" && role !== "user" && role !== "assistant") return rows;
  if (Array.isArray(calls) && calls.length > 0)
    return [...rows, { ...placed, kind: "calls", count: calls.length }];

  const said = { ...placed, kind: "said", role: role === "user" ? "user" : "assistant" } as const;
  if (typeof role !== "string" || !isDated || !whole?.isWellFormed() || (calls && !Array.isArray(calls))) {
    return [{ ...said, text: JSON.stringify(content ?? null), malformed: true }];
  }
  if (message.finish_reason === "tool_calls" || message.finish_reason === "error") return rows;
  if (!isSummary && (message.display_kind === "hidden" || SYNTHETIC.some((start) => whole.startsWith(start))))
    return rows;

  const own = textBesideSummaries(whole);
  const text =
    own.replace(INSERTIONS[said.role], "").trim() || (role === "user" && own ? "[attachment]" : "");
  return text ? [...rows, { ...said, text }] : rows;
}
