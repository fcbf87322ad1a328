import * as z from "zod";
import { deskOf } from "../../../shared/calls/desks.ts";
import type { ConsoleDeskService } from "../../../shared/calls/service.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import { validate } from "../../../shared/errors/validate.ts";
import { STALE_REVISION } from "../../../shared/knowledge/page.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { SECOND_MS } from "../../../shared/platform/time.ts";
import { type Env, settings } from "../context.ts";
import { isOn, librarianOf } from "./librarian.ts";

/** An accepted page is usually searchable by the time that the owner is answered. */
const INDEXING_WAIT_MS = 5 * SECOND_MS;

const Reviewed = z.strictObject({ revision: z.string().min(1) });

const NO_CANONICAL_WRITES = refuse(
  "policy_denied",
  "capability_disabled",
  "Accepting a draft needs the canonical-writes capability. Run `pantheon verify canonical-writes --enable`.",
);

/** Deciding is itself the approval: it runs through the drafting workload's Ledger, at the revision read. */
export async function review(
  env: Env,
  id: string,
  verdict: "accept" | "reject",
  input: unknown,
): Promise<Result<object>> {
  const body = validate(Reviewed, input);
  if (!body.ok) return body;
  if (verdict === "accept" && !isOn(env, "canonical-writes")) return NO_CANONICAL_WRITES;
  const librarian = librarianOf(env);
  const draft = await librarian.openDraft(envelope(id));
  if (!draft.ok) return draft;
  const { page_id, workload, revision } = draft.value;
  if (revision !== body.value.revision) return STALE_REVISION;
  const gone = refuse(
    "policy_denied",
    "workload_gone",
    `${workload} wrote this draft, and no longer has mimir.draft. Give it back, or dismiss the draft.`,
  );
  if (!settings().workloads.includes(workload)) return gone;

  const call = { tool: `mimir.${verdict}`, arguments: { page_id, expected_revision: revision } };
  const reply = await deskOf<ConsoleDeskService>(env, workload).ownerCall(envelope(call));
  if (!reply.ok) return reply.refusal.reason === "unlisted_tool" ? gone : reply.refusal;
  if (verdict === "accept") await librarian.status(envelope({ waitMs: INDEXING_WAIT_MS }));
  return ok((JSON.parse(reply.result) as { structuredContent: object }).structuredContent);
}
