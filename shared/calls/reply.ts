import { type ErrorBody, errorBody } from "../errors/error.ts";
import { type Refusal, refuse } from "../errors/result.ts";
import { timestamp } from "../platform/time.ts";
import type { Call } from "./call.ts";

export interface Refused {
  ok: false;
  refusal: Refusal;
  body: ErrorBody;
}

/** What an agent is told. `result` is an MCP tool result as JSON text. */
export type Reply = { ok: true; requestId: string; result: string; repeatOf?: string } | Refused;

export function refused(refusal: Refusal, requestId?: string, reference?: string): Refused {
  return { ok: false, refusal, body: errorBody(refusal, requestId, reference) };
}

const WAITING = {
  pending: "Nothing ran yet: this needs the owner's approval, which has been asked for.",
  approved: "Nothing ran yet: the owner has approved, and the call is waiting to run.",
  running: "The owner has approved, and the call is running.",
};

const RAN_WITHOUT_RESULT = JSON.stringify({
  content: [{ type: "text", text: "The call ran. Its result is not available." }],
});

function whyNoResult({ state, approval, refusal }: Call): Refusal {
  if (refusal) return refusal;
  if (!approval)
    return refuse(
      "conflict",
      "still_running",
      "An earlier attempt at this call is still running, or failed.",
    );
  const waiting = WAITING[state as keyof typeof WAITING];
  if (!waiting) return refuse("conflict", "failed", "The call failed. Its result is not available.");
  const next = `Do not ask again. Call approval.status with approval_id ${approval.id} for the result.`;
  return refuse("approval_required", state, `${waiting} ${next}`);
}

/** A call's current state, as the answer to `requestId`. The short id is for the owner, and is left out. */
export function replyOf(call: Call, result: string | undefined, requestId: string): Reply {
  const repeatOf = call.cause.request_id === requestId ? undefined : call.cause.request_id;
  if (result !== undefined || call.state === "succeeded") {
    return { ok: true, requestId, result: result ?? RAN_WITHOUT_RESULT, repeatOf };
  }
  const reply = refused(whyNoResult(call), requestId, call.id);
  if (call.approval) {
    const { id, expiresAtMs } = call.approval;
    reply.body.approval = { approval_id: id, state: call.state, expires_at: timestamp(expiresAtMs) };
  }
  if (repeatOf) {
    reply.body.repeat_of = repeatOf;
    reply.body.safe_message = `This repeats an earlier request. ${reply.body.safe_message}`;
  }
  return reply;
}
