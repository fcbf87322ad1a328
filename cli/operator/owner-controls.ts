import { type Approval, approvalsNamed } from "../../shared/calls/approval.ts";
import type { OwnerDecision } from "../../shared/calls/call.ts";
import { type Action, CliError } from "../command.ts";
import type { ConsoleClient } from "./console-client.ts";

/** The approval id for a short id, request id or approval id. */
export async function approvalIdOf(api: ConsoleClient, id: string): Promise<string> {
  const named = approvalsNamed(await api.approvals(), id);
  if (named.length > 1)
    throw new CliError(
      `${id} names several requests. Use one of: ${named.map(({ approval_id }) => approval_id).join(", ")}`,
    );
  return encodeURIComponent(named[0]?.approval_id ?? id);
}

export function decisionCommand(decision: OwnerDecision, summary: string): Action {
  return {
    usage: "ID",
    summary,
    async run({ api, args: [id = ""], print }) {
      const client = await api();
      const approval = await client.post<Approval>(
        `/api/approvals/${await approvalIdOf(client, id)}/decision`,
        { decision },
      );
      print(approval, `${decision === "deny" ? "Denied" : "Approved"}: ${approval.semantic_summary}`);
    },
  };
}

export function stopCommand(verb: string, summary: string, done: string): Action {
  return {
    usage: "",
    summary,
    async run({ api, print }) {
      const client = await api();
      await client.post(`/api/${verb}`);
      print({ ledgers: (await client.health()).ledgers }, done);
    },
  };
}
