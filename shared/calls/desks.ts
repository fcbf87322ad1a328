import { type Result, refuse } from "../errors/result.ts";
import { validate } from "../errors/validate.ts";
import { askEach, CHANGE_PATIENCE_MS } from "../platform/ask.ts";
import { envelope } from "../platform/envelope.ts";
import { type Bindings, heimdallBinding } from "../platform/settings.ts";
import { type Approval, ApprovalDecision, UNKNOWN_APPROVAL } from "./approval.ts";
import type { ChannelDeskService } from "./service.ts";

const HOLDER_SILENT = refuse(
  "connector_unavailable",
  "ledger_unreachable",
  "A workload's gateway did not answer. Look at the request again before you repeat this.",
);

const MISMATCH = refuse(
  "validation_failed",
  "decision_mismatch",
  "The decision names another approval or another owner.",
);

export function deskOf<Desk extends ChannelDeskService>(env: Bindings, workload: string): Desk {
  return env[heimdallBinding(workload)] as Desk;
}

/** The open and recent approvals of every workload that answers, newest first. */
export async function allApprovals(desks: ChannelDeskService[]): Promise<Approval[]> {
  const lists = await askEach(desks, (desk) => desk.approvals(envelope(null)));
  return lists.flatMap((list) => list ?? []).sort((a, b) => b.created_at.localeCompare(a.created_at));
}

/** Takes a `pantheon.approval-decision.v1` for the approval `id`, from a browser that has proved to be the owner's. */
export async function decideInBrowser(
  desks: ChannelDeskService[],
  ownerId: string,
  id: string,
  input: unknown,
): Promise<Result<Approval>> {
  const body = validate(ApprovalDecision, input);
  if (!body.ok) return body;
  const { decision, approval_id = id, owner_id = ownerId } = body.value;
  if (approval_id !== id || owner_id !== ownerId) return MISMATCH;
  return fromHolder(desks, (desk) => desk.decide(envelope({ approval_id, decision, via: "webui" })));
}

/** Asks every workload, and gives the answer of the one that holds the approval. */
export async function fromHolder<Desk>(
  desks: Desk[],
  ask: (desk: Desk) => Promise<Result<Approval>>,
): Promise<Result<Approval>> {
  const holds = (answer: Result<Approval>): boolean => answer.ok || answer.reason !== UNKNOWN_APPROVAL.reason;
  const answers = await askEach(desks, ask, holds, CHANGE_PATIENCE_MS);
  return (
    answers.find((answer) => answer && holds(answer)) ??
    (answers.includes(undefined) ? HOLDER_SILENT : UNKNOWN_APPROVAL)
  );
}
