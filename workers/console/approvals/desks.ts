import { type Approval, UNKNOWN_APPROVAL } from "../../../shared/calls/approval.ts";
import type { ApprovalDetail } from "../../../shared/calls/service.ts";
import { ok, type Result } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { Env } from "../context.ts";
import { type Answers, askLedgers, noAnswerFrom } from "../ledgers.ts";

export function needsOwner({ state }: Approval): boolean {
  return state === "pending" || state === "unknown";
}

/** Open and recent approvals, newest first. */
export async function listApprovals(env: Env): Promise<Answers<Approval>> {
  const { answers, silent } = await askLedgers(env, (desk) => desk.approvals(envelope(null)));
  return { answers: answers.flat().sort((a, b) => b.created_at.localeCompare(a.created_at)), silent };
}

export async function detailOf(env: Env, id: string): Promise<Result<ApprovalDetail>> {
  const { answers, silent } = await askLedgers(env, (desk) => desk.detail(envelope(id)), Boolean);
  const detail = answers.find(Boolean);
  if (detail) return ok(detail);
  return silent.length > 0 ? noAnswerFrom(silent, "The request may be there. Try again.") : UNKNOWN_APPROVAL;
}
