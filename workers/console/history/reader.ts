import type { AuditReaderService } from "../../../shared/audit/service.ts";
import { refuse } from "../../../shared/errors/result.ts";
import { answerOf } from "../../../shared/platform/ask.ts";
import { SECOND_MS } from "../../../shared/platform/time.ts";
import type { Env } from "../context.ts";
import { flushAudit } from "../operations/stewards.ts";

export const NO_ARCHIVE = refuse(
  "connector_unavailable",
  "archive_unreachable",
  "The audit archive did not answer. Approvals and Pause do not need it.",
);

export function askArchive<Value>(
  env: Env,
  ask: (reader: AuditReaderService) => Promise<Value>,
  limitMs = 10 * SECOND_MS,
): Promise<Value | undefined> {
  return answerOf(() => ask(env.AUDIT_READER as AuditReaderService), limitMs);
}

/** Records that are slow to reach the archive are not waited for: the live page picks them up. */
export async function catchUp(env: Env): Promise<void> {
  await answerOf(() => flushAudit(env), SECOND_MS);
}
