import type { Result } from "../errors/result.ts";
import { envelope } from "../platform/envelope.ts";
import { type Bindings, heimdallBinding } from "../platform/settings.ts";
import { type Approval, UNKNOWN_APPROVAL } from "./approval.ts";
import type { ChannelDeskService } from "./service.ts";

export function deskOf<Desk extends ChannelDeskService>(env: Bindings, workload: string): Desk {
  return env[heimdallBinding(workload)] as Desk;
}

/** Every workload's open and recent approvals, newest first. */
export async function allApprovals(desks: ChannelDeskService[]): Promise<Approval[]> {
  const lists = await Promise.all(desks.map((desk) => desk.approvals(envelope(null))));
  return lists.flat().sort((a, b) => b.created_at.localeCompare(a.created_at));
}

/** Asks every workload, and gives the answer of the one that holds the approval. */
export async function fromHolder<Desk>(
  desks: Desk[],
  ask: (desk: Desk) => Promise<Result<Approval>>,
): Promise<Result<Approval>> {
  const answers = await Promise.all(desks.map(ask));
  return answers.find((answer) => answer.ok || answer.reason !== UNKNOWN_APPROVAL.reason) ?? UNKNOWN_APPROVAL;
}
