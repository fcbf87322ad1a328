import * as z from "zod";
import type { BrokerTool } from "../tools.ts";
import { UpdateRequest } from "./proposal.ts";

const ByProposal = z.strictObject({ proposal_id: z.string().max(100) });

export const UPDATE_TOOLS = {
  "update.check": {
    description:
      "Looks for a newer release of a component, and gives a proposal for update.apply. It deploys nothing.",
    input: UpdateRequest.pick({ component: true, channel: true }),
    risk: "read",
  },
  "update.apply": {
    description:
      "Asks the owner to approve a proposal. Once approved it deploys by itself, and rolls back if unhealthy. Follow it with update.status.",
    input: ByProposal,
    risk: "high",
    prepared: true,
  },
  "update.status": {
    description: "Gives the state, steps and health evidence of an update, a recovery or a deployment.",
    input: ByProposal,
    risk: "read",
  },
  "update.recover": {
    description:
      "Restarts a component, or redeploys the version that it is pinned to, within a retry budget. Follow it with update.status.",
    input: z.strictObject({
      component: UpdateRequest.shape.component,
      action: z.enum(["restart", "redeploy"]),
    }),
    risk: "low",
    prepared: true,
  },
} satisfies Record<string, BrokerTool>;
