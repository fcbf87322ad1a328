import type { Approval } from "../../shared/calls/approval.ts";
import type { Command } from "../command.ts";
import { approvalIdOf } from "../operator/owner-controls.ts";

export default {
  usage: "ID ran|not-run",
  summary: "Say what became of a call whose outcome is unknown; it sends nothing",
  async run({ api, args: [id = "", resolution], print }) {
    const client = await api();
    const approval = await client.post<Approval>(
      `/api/approvals/${await approvalIdOf(client, id)}/resolution`,
      { resolution },
    );
    print(approval, `Recorded as ${resolution}: ${approval.semantic_summary}`);
  },
} satisfies Command;
