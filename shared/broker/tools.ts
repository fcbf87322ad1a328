import type * as z from "zod";
import { ok } from "../errors/result.ts";
import type { CapabilityName } from "../gates/capabilities.ts";
import { envelope } from "../platform/envelope.ts";
import type { BuiltInTool } from "../tools/built-in.ts";
import type { Host } from "../tools/connector.ts";
import { MAINTENANCE_TOOLS } from "./maintenance/tools.ts";
import type { BrokerToolsService, Operation } from "./service.ts";
import { UPDATE_TOOLS } from "./updates/tools.ts";

export interface BrokerTool extends Pick<BuiltInTool, "description" | "input" | "risk" | "decision"> {
  /** Whether the broker resolves facts for an approval to bind. */
  prepared?: true;
  repeatable?: true;
}

export type Operations<Tools extends Record<string, BrokerTool>> = {
  [Name in keyof Tools]: Operation<z.output<Tools[Name]["input"]>>;
};

function brokerOf(host: Host): BrokerToolsService {
  return host.env.BROKER as BrokerToolsService;
}

/** Heimdall holds none of the broker's credentials, so each tool only passes its call on. */
function forwarded(tools: Record<string, BrokerTool>, capability: CapabilityName): BuiltInTool[] {
  return Object.entries(tools).map(([tool, { prepared, ...definition }]) => ({
    ...definition,
    name: tool,
    capability,
    idempotent: definition.risk !== "read",
    prepare: prepared && ((input, host, cause) => brokerOf(host).prepare(envelope({ tool, input }, cause))),
    async run(input, host, { callId, facts, cause }) {
      const answer = await brokerOf(host).run(envelope({ tool, input, callId, facts }, cause));
      return answer.ok ? ok({ content: answer.value, identity: "broker" }) : answer;
    },
  }));
}

export const brokerTools: BuiltInTool[] = [
  ...forwarded(UPDATE_TOOLS, "updates"),
  ...forwarded(MAINTENANCE_TOOLS, "maintenance"),
];
