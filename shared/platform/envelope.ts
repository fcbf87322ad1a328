import { newId } from "../crypto/ids.ts";
import type { Classification } from "../knowledge/conventions.ts";

/** Set on a service binding by whoever deploys it, so the calling code cannot choose it. */
export interface Caller {
  worker: string;
  /** The workload, if the Worker is a Heimdall. Otherwise the Worker's name again. */
  workload: string;
  user: string;
}

/** `pantheon.request.v1` as sent. It has no `caller`: the receiver reads that from the binding's props. */
export interface Envelope<Payload = null> {
  schema: "pantheon.request.v1";
  request_id: string;
  task_id: string;
  occurred_at: string;
  purpose: string;
  classification: Classification;
  payload: Payload;
}

export type Cause = Pick<Envelope, "request_id" | "task_id" | "purpose">;

/** Pass the `cause` when the request serves a call, so that its audit records join that call's trace. */
export function envelope<Payload>(payload: Payload, cause?: Cause): Envelope<Payload> {
  const requestId = cause?.request_id ?? newId("req");
  return {
    schema: "pantheon.request.v1",
    request_id: requestId,
    task_id: cause?.task_id ?? requestId,
    occurred_at: new Date().toISOString(),
    purpose: cause?.purpose ?? "operate",
    classification: "private",
    payload,
  };
}
