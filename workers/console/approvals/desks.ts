import { type Approval, UNKNOWN_APPROVAL } from "../../../shared/calls/approval.ts";
import type { ApprovalDetail, ConsoleDeskService } from "../../../shared/calls/service.ts";
import { ok, type Result } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { Env } from "../context.ts";
import { type Answers, askLedgers, LONG_PATIENCE_MS, noAnswerFrom } from "../ledgers.ts";

export function needsOwner({ state }: Approval): boolean {
  return state === "pending" || state === "unknown";
}

/** Open and recent approvals, newest first. */
export async function listApprovals(env: Env, limitMs?: number): Promise<Answers<Approval>> {
  const { answers, silent } = await askLedgers(env, (desk) => desk.approvals(envelope(null)), { limitMs });
  return { answers: answers.flat().sort((a, b) => b.created_at.localeCompare(a.created_at)), silent };
}

/** The answer of the Ledger that holds the request, without waiting for the others. */
export async function askHolder<Value>(
  env: Env,
  ask: (desk: ConsoleDeskService) => Promise<Result<Value>>,
): Promise<Result<Value>> {
  const holds = (answer: Result<Value>): boolean => answer.ok || answer.reason !== UNKNOWN_APPROVAL.reason;
  const { answers, silent } = await askLedgers(env, ask, { limitMs: LONG_PATIENCE_MS, isFinal: holds });
  const unheard = noAnswerFrom(
    silent,
    "If the request is there, its state is not known. Look again shortly.",
  );
  return answers.find(holds) ?? (silent.length > 0 ? unheard : UNKNOWN_APPROVAL);
}

export function detailOf(env: Env, id: string): Promise<Result<ApprovalDetail>> {
  return askHolder(env, async (desk) => {
    const detail = await desk.detail(envelope(id));
    return detail ? ok(detail) : UNKNOWN_APPROVAL;
  });
}
