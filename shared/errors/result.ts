import type { ErrorCode } from "./error.ts";

/** An expected "no". Exceptions are for bugs and outages. */
export interface Refusal {
  ok: false;
  code: ErrorCode;
  /** The precise cause, for the audit record. A fixed word: never text that came from outside. */
  reason: string;
  /** For whoever asked. It names no secret, stack or upstream address. */
  message: string;
}

export type Result<Value = null> = { ok: true; value: Value } | Refusal;

export function ok<Value>(value: Value): Result<Value> {
  return { ok: true, value };
}

export function refuse(code: ErrorCode, reason: string, message: string): Refusal {
  return { ok: false, code, reason, message };
}

export const INTERNAL_ERROR = refuse(
  "internal_error",
  "exception",
  "Pantheon could not handle this request.",
);
