import type { Approval } from "../calls/approval.ts";
import type { CallState } from "../calls/call.ts";
import { MINUTE_MS, readableTime } from "../platform/time.ts";
import { reveal } from "../text/reveal.ts";
import { splitText } from "./split.ts";

/** From 2,000 bytes, Signal moves the text into an attachment. */
const MAX_MESSAGE_BYTES = 1999;
const PART_NUMBER_BYTES = 16;

/** One message to the owner. */
export interface Wording {
  /** Ours, and repeated on every part, so that no part arrives without its label. */
  heading: string;
  body: string;
  /** All that a third party's webhook is told by default. */
  brief: string;
}

export function wholeText({ heading, body }: Wording): string {
  return [heading, body].filter(Boolean).join("\n");
}

export function signalParts({ heading, body }: Wording): string[] {
  if (heading === "") return splitText(body, MAX_MESSAGE_BYTES).filter((part) => part.trim() !== "");
  const parts = splitText(body, MAX_MESSAGE_BYTES - Buffer.byteLength(heading) - PART_NUMBER_BYTES);
  if (parts.length <= 1) return [wholeText({ heading, body, brief: "" })];
  // A quoted line that goes on in the next part is quoted there too.
  const requote = (part: string): string =>
    body.startsWith("> ") && !part.startsWith(">") ? `> ${part}` : part;
  return parts.map((part, index) => `${heading} (${index + 1}/${parts.length})\n${requote(part)}`);
}

export function approvalLink(consoleUrl: string, { approval_id }: Approval): string {
  return `${consoleUrl}/approvals/${approval_id}`;
}

export function expiryOf({ expires_at }: Approval, nowMs: number): string {
  const minutes = Math.max(Math.round((Date.parse(expires_at) - nowMs) / MINUTE_MS), 1);
  const left = minutes < 120 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
  return `${readableTime(Date.parse(expires_at))}, in ${left}`;
}

export function promptWording(approval: Approval, consoleUrl: string, nowMs: number): Wording {
  const { short_id, semantic_summary, allowed_interfaces, workload_id, tool_id } = approval;
  const link = approvalLink(consoleUrl, approval);
  const how = allowed_interfaces.includes("signal")
    ? `Send /approve ${short_id} or /deny ${short_id}`
    : `This one can be approved only in the console. To refuse it, send /deny ${short_id}`;
  return {
    heading: `Pantheon: approval ${short_id} needed. Expires ${expiryOf(approval, nowMs)}.`,
    body: `${semantic_summary}\n\n${how}\nIn full: ${link}`,
    brief: `${workload_id} asks to run ${tool_id}. ${link}`,
  };
}

const STATE_WORDS: Record<CallState, string> = {
  pending: "is waiting for you.",
  approved: "was approved, and has not run yet.",
  running: "was approved, and is running.",
  succeeded: "was approved, and ran.",
  failed: "was approved, but failed.",
  denied: "was denied. Nothing ran.",
  expired: "expired. Nothing ran.",
  cancelled: "was cancelled. Nothing ran.",
  unknown:
    "was sent, but its outcome is unknown. It will not be sent again. Check whether it ran, and resolve it.",
};

const PLACES = { webui: "in the browser", signal: "on Signal" } as const;

export function nameOf({ short_id, workload_id, tool_id }: Approval): string {
  return `${short_id || "A call"} (${workload_id}: ${tool_id})`;
}

/** Where a request stands, and where it was decided. */
export function standing(approval: Approval): string {
  const { state, short_id, decided_via } = approval;
  // A call that needed no approval is mentioned only while its outcome is unknown.
  const words = short_id ? STATE_WORDS[state] : STATE_WORDS.unknown;
  return `${nameOf(approval)} ${words}${decided_via ? ` Decided ${PLACES[decided_via]}.` : ""}`;
}

export function outcomeWording(approval: Approval, consoleUrl: string): Wording {
  const link = approvalLink(consoleUrl, approval);
  return {
    heading: `Pantheon: ${standing(approval)}`,
    body: link,
    brief: `${approval.workload_id}'s ${approval.tool_id} ${STATE_WORDS[approval.state]} ${link}`,
  };
}

export function noticeWording(worker: string, text: string, consoleUrl: string): Wording {
  return {
    heading: `Pantheon (${worker}):`,
    body: reveal(text),
    brief: `Pantheon (${worker}) has a message for you. ${consoleUrl}/channels`,
  };
}

/** Every line is quoted, so that none of an agent's can pass for one of ours. */
export function workloadWording(workload: string, text: string, consoleUrl: string): Wording {
  return {
    heading: `Message from ${workload}, in its own words. This is not an approval request.`,
    body: reveal(text.replaceAll("\r\n", "\n")).replace(/^/gm, "> "),
    brief: `${workload} has a message for you. ${consoleUrl}/channels`,
  };
}
