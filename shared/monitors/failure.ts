import type { ErrorCode } from "../errors/error.ts";
import { type Refusal, refuse } from "../errors/result.ts";

type Stage = "fetch" | "normalisation" | "storage" | "delivery";

/** A refusal that says which step failed. Its message is our own words, so an agent may read it. */
export interface Failure extends Refusal {
  stage: Stage;
  /** Where a refused redirect pointed. The source chose it, so only the owner is shown it. */
  destination?: string;
}

export type Attempt<Value> = { ok: true; value: Value } | Failure;

export function fail(
  stage: Stage,
  reason: string,
  message: string,
  code: ErrorCode = "connector_unavailable",
): Failure {
  return { ...refuse(code, reason, message), stage };
}

export function unreadable(reason: string, message: string): Failure {
  return fail("normalisation", reason, message);
}

/** Carries a failure out of a parser's callbacks, which is the only way to stop one early. */
export class Unreadable extends Error {
  readonly failure: Failure;

  constructor(reason: string, message: string) {
    super(message);
    this.failure = unreadable(reason, message);
  }
}

export function describeFailure({ message, destination }: Pick<Failure, "message" | "destination">): string {
  return destination ? `${message} It points to ${destination}` : message;
}
