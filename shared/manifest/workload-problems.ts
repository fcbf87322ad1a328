import { secretNamesOf } from "../platform/upstream.ts";
import { BUILT_IN_TOOLS } from "../tools/built-in-tools.ts";
import { MAX_TOOL_NAME_LENGTH, mcpName, STATUS_TOOL } from "../tools/names.ts";
import type { Problem } from "./fields.ts";
import type { Manifest } from "./manifest.ts";
import { suggest } from "./suggest.ts";
import type { ToolEntry, Workload } from "./workloads.ts";

function* entryProblems(tool: string, entry: ToolEntry, workload: Workload): Generator<Problem> {
  const builtIn = BUILT_IN_TOOLS.get(tool);
  if (!/^[A-Za-z0-9][\w.-]*$/.test(tool) || tool.length > MAX_TOOL_NAME_LENGTH) {
    const message = `a tool's name is up to ${MAX_TOOL_NAME_LENGTH} letters, digits, dots, hyphens and underscores. Put the upstream's own name under \`name\`.`;
    yield { path: [], message };
  }
  if (builtIn) {
    for (const key of ["connector", "name", "risk"] as const) {
      if (entry[key])
        yield { path: [key], message: `${tool} is built in and takes no \`${key}\`. Remove it.` };
    }
  } else if (entry.connector === undefined) {
    const known = suggest(tool, [...BUILT_IN_TOOLS.keys()]);
    yield { path: [], message: `it has no \`connector\`, and no built-in tool has this name. ${known}` };
  } else if (!Object.hasOwn(workload.connectors, entry.connector)) {
    const known = suggest(entry.connector, Object.keys(workload.connectors));
    yield { path: ["connector"], message: `this workload has no connector "${entry.connector}". ${known}` };
  }
  if ((builtIn?.risk ?? entry.risk ?? "high") === "high" && entry.decision === "allow") {
    const message = "a high-risk tool cannot be `allow`. Use `ask`, or lower its `risk` if that is true.";
    yield { path: ["decision"], message };
  }
}

function* toolProblems(name: string, workload: Workload): Generator<Problem> {
  const listedAs = new Map([[mcpName(STATUS_TOOL), STATUS_TOOL]]);
  for (const [tool, entry] of Object.entries(workload.tools)) {
    const path = ["workloads", name, "tools", tool];
    const twin = listedAs.get(mcpName(tool)) ?? tool;
    if (twin !== tool) {
      yield { path, message: `over MCP, this and "${twin}" are both "${mcpName(tool)}". Rename one.` };
    }
    listedAs.set(mcpName(tool), tool);
    for (const problem of entryProblems(tool, entry, workload)) {
      yield { ...problem, path: [...path, ...problem.path] };
    }
  }
}

/** Two workloads with one credential are one identity downstream. */
function* sharingProblems(manifest: Manifest): Generator<Problem> {
  const holders = new Map<string, string>();
  for (const [name, { connectors }] of Object.entries(manifest.workloads)) {
    for (const [connector, entry] of Object.entries(connectors)) {
      for (const held of secretNamesOf(entry).map((secret) => `the secret ${secret}`)) {
        const holder = holders.get(held) ?? name;
        holders.set(held, holder);
        if (holder === name) continue;
        const path = ["workloads", name, "connectors", connector];
        yield { path, message: `${holder} already uses ${held}. Give each workload its own.` };
      }
    }
  }
}

export function workloadProblems(manifest: Manifest): Problem[] {
  const workloads = Object.entries(manifest.workloads);
  return [
    ...workloads.flatMap(([name, workload]) => [...toolProblems(name, workload)]),
    ...sharingProblems(manifest),
  ];
}
