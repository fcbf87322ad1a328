import { readableTime } from "../platform/time.ts";
import { counted } from "../text/counted.ts";
import type { ChainState, Counts, Summary } from "./history.ts";

const TOOLS_NAMED = 5;

function breakdown(counts: Counts, measures: (keyof Counts)[]): string {
  const parts = measures
    .filter((name) => counts[name] > 0)
    .map((name) => `${counts[name].toLocaleString("en")} ${name}`);
  return parts.length > 0 ? ` (${parts.join(", ")})` : "";
}

function chainLine({ holds, problem, records }: ChainState): string {
  return holds
    ? `The audit chain holds: ${counted(records, "record")}.`
    : `THE AUDIT CHAIN IS BROKEN: ${problem}.`;
}

/** For a terminal or a phone. Every name in it comes from the manifest, and none from an agent. */
export function summaryText({ since, workloads, busiest, asking, waiting, chain, grafana }: Summary): string {
  const lines = [
    `Since ${readableTime(Date.parse(since))}${workloads.length > 0 ? ":" : ", no agent made a call."}`,
  ];
  for (const { workload, ...counts } of workloads) {
    const outcomes = breakdown(counts, ["succeeded", "failed", "refused", "denied", "expired", "unknown"]);
    lines.push(`  ${workload}: ${counted(counts.calls, "call")}${outcomes}`);
  }
  if (busiest.length > 0) lines.push("Called most:");
  for (const { tool, calls } of busiest.slice(0, TOOLS_NAMED))
    lines.push(`  ${tool}: ${counted(calls, "call")}`);
  if (asking.length > 0) lines.push("Asked you most:");
  for (const { tool, ...counts } of asking.slice(0, TOOLS_NAMED))
    lines.push(
      `  ${tool}: ${counted(counts.asked, "time")}${breakdown(counts, ["approved", "denied", "expired"])}`,
    );

  const waits = [
    ...(waiting.approvals > 0 ? [counted(waiting.approvals, "approval")] : []),
    ...(waiting.unknown > 0 ? [counted(waiting.unknown, "unknown outcome")] : []),
  ];
  lines.push(
    waits.length > 0 ? `Waiting for you: ${waits.join(" and ")}.` : "No call waits for you.",
    chainLine(chain),
  );
  if (grafana?.problem)
    lines.push(`Grafana ${grafana.problem}, and ${counted(grafana.waiting, "record")} wait.`);
  if (grafana?.rejected) lines.push(`Grafana has rejected ${counted(grafana.rejected, "record")} in all.`);
  return lines.join("\n");
}
