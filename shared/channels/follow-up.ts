import type { Approval } from "../calls/approval.ts";
import { LOCKED } from "../calls/stops.ts";
import { STATUS_TOOL } from "../tools/names.ts";

/** How a turn begins that we wrote, and the owner did not. */
export const FOLLOW_UP_MARK = "[Pantheon]";

const NOTHING_RAN = "Nothing ran. Do not ask again unless the owner tells you to.";

const NEWS: Partial<Record<Approval["state"], string>> = {
  succeeded: `was approved, and has run. Get its result with ${STATUS_TOOL}, and do not send it again.`,
  failed: `was approved, but failed. ${STATUS_TOOL} says why.`,
  denied: `was denied by the owner. ${NOTHING_RAN}`,
  expired: `expired. ${NOTHING_RAN}`,
  cancelled: `was cancelled. ${NOTHING_RAN}`,
  unknown: "was approved and sent, but it is not known whether it ran. Do not send it again.",
};

/** What the agent is told once a request has ended. It holds neither the short id nor the tool's own words. */
export function followUpText(approval: Approval, wasAskedInFollowUp: boolean): string | undefined {
  const { state, tool_id, approval_id, decided_at, reason } = approval;
  // With nobody deciding, an agent that asks again after each expiry would go on for ever.
  if (!NEWS[state] || reason === LOCKED.reason || (wasAskedInFollowUp && !decided_at)) return undefined;
  return `${FOLLOW_UP_MARK} Your call of ${tool_id} (approval_id ${approval_id}) ${NEWS[state]} Carry on with the task, and tell the owner where it stands.`;
}
