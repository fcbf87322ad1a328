import * as z from "zod";
import { newId } from "../crypto/ids.ts";
import type { Refusal } from "./result.ts";

const CODES = {
  approval_required: { status: 202, retryable: true },
  validation_failed: { status: 400, retryable: false },
  authentication_failed: { status: 401, retryable: false },
  policy_denied: { status: 403, retryable: false },
  classification_denied: { status: 403, retryable: false },
  conflict: { status: 409, retryable: false },
  approval_expired: { status: 410, retryable: false },
  rate_limited: { status: 429, retryable: true },
  internal_error: { status: 500, retryable: false },
  outcome_unknown: { status: 502, retryable: false },
  connector_unavailable: { status: 503, retryable: true },
  upstream_version_unsupported: { status: 503, retryable: false },
} as const;

export type ErrorCode = keyof typeof CODES;

export const ErrorBody = z.object({
  schema: z.literal("pantheon.error.v1"),
  request_id: z.string(),
  code: z.enum(Object.keys(CODES) as ErrorCode[]),
  retryable: z.boolean(),
  safe_message: z.string(),
  detail_reference: z.string(),
  approval: z.object({ approval_id: z.string(), state: z.string(), expires_at: z.string() }).optional(),
  repeat_of: z.string().optional(),
});
export type ErrorBody = z.infer<typeof ErrorBody>;

/** The two reasons that have a status of their own. */
export const TOO_LARGE = "too_large";
export const NOT_FOUND = "not_found";

export function statusOf(refusal: Refusal): number {
  if (refusal.reason === NOT_FOUND) return 404;
  return refusal.reason === TOO_LARGE ? 413 : CODES[refusal.code].status;
}

/** `reference` is what `audit trace` takes. A refusal that is only counted has the request's own id. */
export function errorBody(refusal: Refusal, requestId = newId("req"), reference = requestId): ErrorBody {
  return {
    schema: "pantheon.error.v1",
    request_id: requestId,
    code: refusal.code,
    retryable: CODES[refusal.code].retryable,
    safe_message: refusal.message,
    detail_reference: reference,
  };
}

export function errorResponse(refusal: Refusal, body: ErrorBody = errorBody(refusal)): Response {
  const status = statusOf(refusal);
  return Response.json(body, { status, headers: status === 401 ? { "www-authenticate": "Bearer" } : {} });
}
