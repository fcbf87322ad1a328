import { type Call, isOpen } from "./call.ts";
import type { CallRequest } from "./request.ts";

interface Circumstances {
  via: CallRequest["via"];
  windowMs: number;
  nowMs: number;
  /** Whether the earlier call is still the last write that was asked of, or sent to, its connector. */
  isLatestWrite: boolean;
}

/** Whether a request for the same thing as `earlier` is a retry of it, and not a new wish. */
export function absorbs(earlier: Call, { via, windowMs, nowMs, isLatestWrite }: Circumstances): boolean {
  if (isOpen(earlier) || earlier.state === "unknown") return true;
  const isRecent = nowMs < earlier.changedAtMs + windowMs;
  if (earlier.state === "denied") return isRecent && via !== "owner";
  // Over HTTP a retry has its request id. Over MCP, "lock, unlock, lock" must still end locked.
  return earlier.state === "succeeded" && via === "mcp" && isRecent && isLatestWrite;
}

/** An allowed call that never left may be tried again under the same request id. */
export function mayTryAgain(call: Call): boolean {
  return call.state === "failed" && !call.approval && call.refusal?.code === "connector_unavailable";
}
