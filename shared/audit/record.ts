import * as z from "zod";
import { newId } from "../crypto/ids.ts";
import { timestamp } from "../platform/time.ts";

/** What an object says about one event. It holds ids, fixed words and hashes: never content. */
export const AuditEvent = z.object({
  event_type: z.string(),
  status: z.string(),
  request_id: z.string().optional(),
  task_id: z.string().optional(),
  workload_id: z.string().optional(),
  /** What the event is about: a call, a key, a capture, a proposal. */
  subject_id: z.string().optional(),
  tool_id: z.string().optional(),
  connector_reference: z.string().optional(),
  policy_version: z.string().optional(),
  decision: z.string().optional(),
  approval_id: z.string().optional(),
  interface: z.string().optional(),
  key_id: z.string().optional(),
  argument_hash: z.string().optional(),
  result_hash: z.string().optional(),
  result_classification: z.string().optional(),
  downstream_identity: z.string().optional(),
  reason: z.string().optional(),
  count: z.number().optional(),
});
export type AuditEvent = z.infer<typeof AuditEvent>;

export const AuditRecord = z.looseObject({
  schema: z.literal("pantheon.audit.v1"),
  event_id: z.string(),
  occurred_at: z.string(),
  owner_id: z.string(),
  ...AuditEvent.shape,
  stream: z.string(),
  sequence: z.int().positive(),
  previous_hash: z.string(),
  hash: z.string(),
});
export type AuditRecord = z.infer<typeof AuditRecord>;

/** The record of an event that happens now, before it is linked into its chain. */
export function recordFields(
  stream: string,
  ownerPseudonym: string,
  event: AuditEvent,
): { event_id: string } {
  const fields = {
    schema: "pantheon.audit.v1",
    event_id: newId("evt"),
    occurred_at: timestamp(Date.now()),
    owner_id: ownerPseudonym,
    stream,
    ...event,
  };
  return fields;
}
