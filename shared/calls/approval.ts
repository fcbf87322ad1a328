import * as z from "zod";
import { NOT_FOUND } from "../errors/error.ts";
import { refuse } from "../errors/result.ts";
import { timestamp } from "../platform/time.ts";
import { INTERFACES, RISKS } from "../policy/policy.ts";
import { CALL_STATES, type Call } from "./call.ts";
import type { HeimdallSettings } from "./settings.ts";

export const Approval = z.object({
  schema: z.literal("pantheon.approval.v1"),
  approval_id: z.string(),
  short_id: z.string(),
  owner_id: z.string(),
  workload_id: z.string(),
  request_id: z.string(),
  task_id: z.string(),
  tool_id: z.string(),
  connector_reference: z.string(),
  argument_hash: z.string(),
  semantic_summary: z.string(),
  risk: z.enum(RISKS),
  state: z.enum(CALL_STATES),
  created_at: z.string(),
  expires_at: z.string(),
  allowed_interfaces: z.array(z.enum(INTERFACES)),
  decided_at: z.string().optional(),
  decided_via: z.enum(INTERFACES).optional(),
  /** The precise cause, when it ended without a result. */
  reason: z.string().optional(),
});
export type Approval = z.infer<typeof Approval>;

export const UNKNOWN_APPROVAL = refuse("validation_failed", NOT_FOUND, "There is no request with that id.");

/** The owner and the time come from the interface. They are accepted here only to be checked or ignored. */
export const ApprovalDecision = z.strictObject({
  schema: z.literal("pantheon.approval-decision.v1").optional(),
  approval_id: z.string().optional(),
  decision: z.enum(["approve_once", "deny"]),
  owner_id: z.string().optional(),
  decided_at: z.string().optional(),
});

/** The owner's view of a call. An allowed write that ended `unknown` has one too, under its call id. */
export function approvalOf(call: Call, { owner, workload }: HeimdallSettings): Approval {
  const { approval } = call;
  return {
    schema: "pantheon.approval.v1",
    approval_id: approval?.id ?? call.id,
    short_id: approval?.shortId ?? "",
    owner_id: owner.id,
    workload_id: workload,
    request_id: call.cause.request_id,
    task_id: call.cause.task_id,
    tool_id: call.tool,
    connector_reference: call.connector,
    argument_hash: call.argumentHash,
    semantic_summary: call.summary,
    risk: call.risk,
    state: call.state,
    created_at: timestamp(call.createdAtMs),
    expires_at: timestamp(approval?.expiresAtMs ?? call.createdAtMs),
    allowed_interfaces: approval?.interfaces ?? [],
    decided_at: approval?.decidedAtMs === undefined ? undefined : timestamp(approval.decidedAtMs),
    decided_via: approval?.decidedVia,
    reason: call.refusal?.reason,
  };
}

/** The approvals that an id names. Short ids repeat over time and across workloads, so open ones come first. */
export function approvalsNamed(approvals: Approval[], id: string): Approval[] {
  const named = approvals.filter(
    ({ approval_id, short_id, request_id }) =>
      approval_id === id || request_id === id || short_id === id.toUpperCase(),
  );
  const open = named.filter(({ state }) => state === "pending" || state === "unknown");
  return open.length > 0 ? open : named.slice(0, 1);
}
