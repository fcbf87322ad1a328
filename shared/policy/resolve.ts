import { hashJson } from "../crypto/hash.ts";
import { bareAddress } from "../executor/address.ts";
import type { CapabilityName } from "../gates/capabilities.ts";
import { ToolEntry, type Workload } from "../manifest/workloads.ts";
import { BUILT_IN_TOOLS } from "../tools/built-in-tools.ts";
import { STATUS_TOOL } from "../tools/names.ts";
import { INTERFACES, type ToolPolicy } from "./policy.ts";

function policyOf(tool: string, entry: ToolEntry, workload: Workload): ToolPolicy {
  const builtIn = BUILT_IN_TOOLS.get(tool);
  const risk = builtIn?.risk ?? entry.risk ?? "high";
  const decision = entry.decision ?? builtIn?.decision ?? (risk === "read" ? "allow" : "ask");
  const own: CapabilityName = builtIn?.capability ?? (risk === "read" ? "workloads" : "writes");
  const connector = entry.connector ? workload.connectors[entry.connector] : undefined;
  const name = entry.name ?? tool;
  const policy = {
    tool,
    connector: entry.connector,
    upstreamName: connector?.type === "executor" ? bareAddress(name) : name,
    risk,
    decision,
    needs: decision === "ask" ? [own, "browser-approval" as const] : [own],
    approvalExpiresMs: entry.approval_expires,
    approveVia: entry.approve_via ?? [...INTERFACES],
    repeatWindowMs: builtIn?.repeatable ? 0 : entry.repeat_window,
    fixed: entry.fixed,
    rules: entry.rules,
  };
  // A built-in tool acts with the workload's clearance; any other, at its connector's address.
  const target = connector ?? workload.classifications;
  return { ...policy, version: hashJson([policy, target]).slice(0, 16) };
}

/** The policies of the tools that a workload lists, and of those that come with them. */
export function policiesOf(workload: Workload): ToolPolicy[] {
  const entries: Workload["tools"] = { ...workload.tools, [STATUS_TOOL]: ToolEntry.parse({}) };
  for (const { name, ownerOnlyWith } of BUILT_IN_TOOLS.values()) {
    if (ownerOnlyWith && ownerOnlyWith in workload.tools) entries[name] ??= ToolEntry.parse({});
  }
  return Object.entries(entries).map(([tool, entry]) => policyOf(tool, entry, workload));
}
