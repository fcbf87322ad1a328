import type { AuditEvent } from "../audit/record.ts";
import type { Call, CallState } from "./call.ts";

const EVENTS: Record<CallState, { event_type: string; status: string }> = {
  pending: { event_type: "approval.requested", status: "pending" },
  approved: { event_type: "approval.approved", status: "approved" },
  denied: { event_type: "approval.denied", status: "denied" },
  expired: { event_type: "approval.expired", status: "expired" },
  cancelled: { event_type: "approval.cancelled", status: "cancelled" },
  running: { event_type: "tool.dispatched", status: "running" },
  succeeded: { event_type: "tool.completed", status: "success" },
  failed: { event_type: "tool.completed", status: "failure" },
  unknown: { event_type: "tool.outcome_unknown", status: "unknown" },
};

function decisionOf({ state, approval }: Call): string {
  if (!approval) return "allowed";
  if (state === "denied") return "denied";
  return approval.decidedAtMs === undefined ? "approval_required" : "approved";
}

/** The audit record of a call reaching its present state. */
export function eventOf(call: Call, workload: string): AuditEvent {
  return {
    ...EVENTS[call.state],
    ...(call.resolved && { event_type: "tool.resolved" }),
    request_id: call.cause.request_id,
    task_id: call.cause.task_id,
    workload_id: workload,
    subject_id: call.id,
    tool_id: call.tool,
    connector_reference: call.connector,
    policy_version: call.policyVersion,
    decision: decisionOf(call),
    approval_id: call.approval?.id,
    interface: call.approval?.decidedVia,
    key_id: call.keyId,
    argument_hash: call.argumentHash,
    reason: call.refusal?.reason,
  };
}
