import { auditProblems } from "./audit.ts";
import { brokerProblems } from "./broker.ts";
import { channelProblems } from "./channels.ts";
import type { Problem } from "./fields.ts";
import { knowledgeProblems } from "./knowledge.ts";
import type { Manifest } from "./manifest.ts";
import { monitorProblems } from "./monitors.ts";
import { transcriptProblems } from "./transcripts.ts";
import { workloadProblems } from "./workload-problems.ts";

/** The mistakes that a well-formed manifest can still hold. */
export function manifestProblems(manifest: Manifest): Problem[] {
  return [
    workloadProblems,
    knowledgeProblems,
    channelProblems,
    transcriptProblems,
    monitorProblems,
    brokerProblems,
    auditProblems,
  ].flatMap((find) => find(manifest));
}
