import type { ToolChange, ToolReport } from "../../shared/tools/review.ts";
import type { Invocation } from "../command.ts";
import { table } from "../terminal.ts";
import { requireTool, requireWorkload } from "./choose.ts";

export interface Review {
  tools: ToolReport[];
  changes: ToolChange[];
}

/** The running deployment's tools, narrowed to the workload and the tool that the command names. */
export async function reviewOf({ api, args: [workload, name] }: Invocation): Promise<Review> {
  const all = await (await api()).get<Review>("/api/tools");
  if (workload === undefined) return all;
  requireWorkload(workload, [...new Set(all.tools.map((item) => item.workload))]);
  const own = all.tools.filter((item) => item.workload === workload);
  const tool = name === undefined ? undefined : requireTool(workload, name, own).tool;
  const isNamed = (item: ToolChange | ToolReport): boolean =>
    item.workload === workload && item.tool === (tool ?? item.tool);
  return { tools: all.tools.filter(isNamed), changes: all.changes.filter(isNamed) };
}

function rowOf({
  workload,
  tool,
  connector = "built in",
  risk,
  decision,
  rules,
  state,
  detail,
}: ToolReport): string[] {
  const policy =
    rules.length > 0 ? `${decision}, after ${rules.length} rule${rules.length > 1 ? "s" : ""}` : decision;
  return [workload, tool, connector, risk, policy, detail ? `${state}: ${detail}` : state];
}

export async function listTools(invocation: Invocation): Promise<void> {
  const { tools, changes } = await reviewOf(invocation);
  const text = table([["WORKLOAD", "TOOL", "CONNECTOR", "RISK", "DECISION", "STATE"], ...tools.map(rowOf)]);
  invocation.print(
    { tools },
    changes.length > 0 ? `${text}\n\nSee what changed with \`pantheon tools diff\`.` : text,
  );
}
