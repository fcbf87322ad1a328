import type { ProposalDetail, UpdatesOverview } from "../../shared/broker/service.ts";
import { titleOf, type UpdateProposal } from "../../shared/broker/updates/proposal.ts";
import type { Command } from "../command.ts";
import { table } from "../terminal.ts";

function describe(proposal: UpdateProposal): string {
  const { state, digest, recovery_point, health_suite, problem, steps, remaining_steps } = proposal;
  const checks = proposal.rollback_health ?? proposal.health ?? [];
  const rows = [
    ["digest", digest ?? "none"],
    ["recovery point", recovery_point],
    ["health suite", health_suite],
    ...steps.map(({ step, passed, detail }) => [step, `${passed ? "ok" : "FAILED"} ${detail}`]),
    ...remaining_steps.map((step, place) => [step, place === 0 ? "under way" : "to come"]),
    ...checks.map(({ name, passed, detail }) => [`  ${name}`, `${passed ? "ok" : "FAILED"} ${detail}`]),
  ];
  return [`${titleOf(proposal)}: ${state}`, problem, table(rows)].filter(Boolean).join("\n");
}

export default {
  defaultAction: "list",
  actions: {
    list: {
      usage: "",
      summary: "List update proposals and what became of them",
      async run({ api, print }) {
        const overview = await (await api()).get<UpdatesOverview>("/api/updates");
        const rows = overview.proposals.map((proposal) => [
          proposal.proposal_id,
          proposal.state,
          titleOf(proposal),
        ]);
        print(overview, rows.length > 0 ? table(rows) : "Nothing has been proposed.");
      },
    },
    show: {
      usage: "ID",
      summary: "Show an update's steps and health evidence",
      async run({ api, args: [id = ""], print }) {
        const { proposal } = await (await api()).get<ProposalDetail>(
          `/api/updates/${encodeURIComponent(id)}`,
        );
        print(proposal, describe(proposal));
      },
    },
    acknowledge: {
      usage: "ID",
      summary: "Say that you have seen to a stopped update; it deploys nothing",
      async run({ api, args: [id = ""], print }) {
        const proposal = await (await api()).post<UpdateProposal>(
          `/api/updates/${encodeURIComponent(id)}/acknowledgement`,
        );
        print(proposal, `${proposal.component} can be updated and recovered again.`);
      },
    },
  },
} satisfies Command;
