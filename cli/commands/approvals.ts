import type { Approval } from "../../shared/calls/approval.ts";
import type { Command } from "../command.ts";
import { indent } from "../terminal.ts";

function describe({
  short_id,
  approval_id,
  state,
  expires_at,
  semantic_summary,
  workload_id,
  tool_id,
}: Approval): string {
  const heading = `${short_id || approval_id}  ${state}`;
  if (state === "pending") return `${heading} until ${expires_at}\n${indent(semantic_summary)}`;
  return state === "unknown"
    ? `${heading}\n${indent(semantic_summary)}`
    : `${heading}  ${workload_id} ${tool_id}`;
}

export default {
  usage: "",
  summary: "List open and recent requests",
  async run({ api, print }) {
    const listing = await (await api()).get<{ approvals: Approval[]; unreachable?: string[] }>(
      "/api/approvals",
    );
    const missing = listing.unreachable?.map(
      (workload) => `No answer came from ${workload}, so its requests are missing.`,
    );
    print(
      listing,
      [...listing.approvals.map(describe), ...(missing ?? [])].join("\n") ||
        "No agent has asked for anything yet.",
    );
  },
} satisfies Command;
