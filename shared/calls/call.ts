import { ok, type Refusal, type Result, refuse } from "../errors/result.ts";
import type { Cause } from "../platform/envelope.ts";
import type { Interface, Risk } from "../policy/policy.ts";
import type { Outcome } from "../tools/connector.ts";

const NEXT_STATES = {
  pending: ["approved", "denied", "expired", "cancelled"],
  approved: ["running", "denied", "expired", "cancelled"],
  running: ["succeeded", "failed", "unknown"],
  unknown: ["succeeded", "failed"],
  succeeded: [],
  failed: [],
  denied: [],
  expired: [],
  cancelled: [],
} as const;

export type CallState = keyof typeof NEXT_STATES;
export const CALL_STATES = Object.keys(NEXT_STATES) as CallState[];

export interface ApprovalTerms {
  id: string;
  shortId: string;
  expiresAtMs: number;
  interfaces: Interface[];
  decidedAtMs?: number;
  decidedVia?: Interface;
}

export interface Call {
  id: string;
  cause: Cause;
  /** Absent when the owner made the call. */
  keyId?: string;
  tool: string;
  connector: string;
  risk: Risk;
  policyVersion: string;
  argumentHash: string;
  /** The tool and its canonical arguments: what makes two calls the same request. */
  intentKey: string;
  /** All that an approval is given for. */
  actionHash: string;
  /** Empty for an allowed read, which the owner is never shown. */
  summary: string;
  state: CallState;
  createdAtMs: number;
  changedAtMs: number;
  approval?: ApprovalTerms;
  /** Why it ended without a result. */
  refusal?: Refusal;
  /** Set when the owner settled an `unknown` outcome by hand. */
  resolved?: boolean;
}

export function awaitsDispatch({ state }: Call): boolean {
  return state === "pending" || state === "approved";
}

export function isOpen(call: Call): boolean {
  return awaitsDispatch(call) || call.state === "running";
}

export function isOverdue(call: Call, nowMs: number): boolean {
  return awaitsDispatch(call) && nowMs >= (call.approval?.expiresAtMs ?? 0);
}

/** Every change of state passes through here. An illegal one is a bug, and rolls its transaction back. */
function move(call: Call, state: CallState, nowMs: number, refusal?: Refusal): Call {
  const allowed: readonly CallState[] = NEXT_STATES[call.state];
  if (!allowed.includes(state)) throw new Error(`A ${call.state} call cannot become ${state}.`);
  return { ...call, state, changedAtMs: nowMs, refusal };
}

const EXPIRED = refuse("approval_expired", "expired", "The approval expired. Nothing ran.");
const DENIED = refuse("policy_denied", "owner_denied", "The owner denied this request. Nothing ran.");

export function expire(call: Call, nowMs: number): Call {
  return move(call, "expired", nowMs, EXPIRED);
}

export function cancel(call: Call, why: Refusal, nowMs: number): Call {
  const message = `The approval is void, and nothing ran. ${why.message}`;
  return move(call, "cancelled", nowMs, refuse("conflict", why.reason, message));
}

export type OwnerDecision = "approve_once" | "deny";

/** The first decision wins. Saying no is never restricted to an interface. */
export function decideApproval(
  call: Call,
  decision: OwnerDecision,
  via: Interface,
  nowMs: number,
): Result<Call> {
  if (call.state === "expired" || isOverdue(call, nowMs)) return EXPIRED;
  if (call.state !== "pending" || !call.approval) {
    return refuse(
      "conflict",
      "already_decided",
      `This request was already decided. Its state is ${call.state}.`,
    );
  }
  if (decision === "approve_once" && !call.approval.interfaces.includes(via)) {
    const where = call.approval.interfaces.join(" or ");
    return refuse(
      "policy_denied",
      "interface_not_allowed",
      `This request can be approved only through ${where}.`,
    );
  }
  const decided = { ...call, approval: { ...call.approval, decidedAtMs: nowMs, decidedVia: via } };
  return ok(decision === "deny" ? move(decided, "denied", nowMs, DENIED) : move(decided, "approved", nowMs));
}

export const ACTION_CHANGED = refuse(
  "conflict",
  "action_changed",
  "The policy, the tool or its target changed.",
);

/** Spends the approval. It must be saved before anything is sent. */
export function claim(call: Call, actionHash: string, nowMs: number): Call {
  if (isOverdue(call, nowMs)) return expire(call, nowMs);
  return actionHash === call.actionHash ? move(call, "running", nowMs) : cancel(call, ACTION_CHANGED, nowMs);
}

export function settle(call: Call, outcome: Outcome, nowMs: number): Call {
  if (outcome.kind === "answered") return move(call, outcome.isError ? "failed" : "succeeded", nowMs);
  if (outcome.kind === "refused") return move(call, "failed", nowMs, outcome.refusal);
  if (call.risk === "read") {
    const message = "The connector did not answer. It is safe to try again.";
    return move(call, "failed", nowMs, refuse("connector_unavailable", outcome.reason, message));
  }
  const message =
    "The call was sent, but it is not known whether it ran. It will not be sent again, and the owner has been told. Do not retry.";
  return move(call, "unknown", nowMs, refuse("outcome_unknown", outcome.reason, message));
}

export type Resolution = "ran" | "not-run";

export function resolveUnknown(call: Call, resolution: Resolution, nowMs: number): Result<Call> {
  if (call.state !== "unknown") {
    return refuse(
      "conflict",
      "not_unknown",
      `Only an unknown outcome can be resolved. This one is ${call.state}.`,
    );
  }
  const notRun = refuse(
    "conflict",
    "resolved_not_run",
    "The owner confirmed that this call did not run. Ask anew if it is still needed.",
  );
  const settled = resolution === "ran" ? move(call, "succeeded", nowMs) : move(call, "failed", nowMs, notRun);
  return ok({ ...settled, resolved: true });
}
