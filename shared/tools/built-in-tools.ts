import { brokerTools } from "../broker/tools.ts";
import { approvalStatus } from "../calls/status-tool.ts";
import { channelTools } from "../channels/tools.ts";
import { knowledgeTools } from "../knowledge/tools.ts";
import { monitorTools } from "../monitors/tools.ts";
import { transcriptTools } from "../transcripts/tools.ts";
import type { BuiltInTool } from "./built-in.ts";

export const BUILT_IN_TOOLS: ReadonlyMap<string, BuiltInTool> = new Map(
  [
    approvalStatus,
    ...knowledgeTools,
    ...brokerTools,
    ...monitorTools,
    ...transcriptTools,
    ...channelTools,
  ].map((tool) => [tool.name, tool]),
);
