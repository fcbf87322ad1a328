import * as z from "zod";
import { isToolAddress } from "../executor/address.ts";
import type { JsonObject } from "../json/canonical.ts";
import { compileCondition } from "../policy/cel.ts";
import { misfits } from "../policy/fit.ts";
import { BUILT_IN_TOOLS } from "../tools/built-in-tools.ts";
import { MAX_TOOL_NAME_LENGTH, mcpName, STATUS_TOOL } from "../tools/names.ts";
import type { Problem } from "./fields.ts";
import type { Manifest } from "./manifest.ts";
import { suggest } from "./suggest.ts";
import { type Connector, secretsOf, type ToolEntry, type Workload } from "./workloads.ts";

const CANNOT_ALLOW = "a high-risk tool cannot be `allow`. Use `ask`, or lower its `risk` if that is true.";

function* policyProblems(tool: string, entry: ToolEntry): Generator<Problem> {
  const builtIn = BUILT_IN_TOOLS.get(tool);
  const isHighRisk = (builtIn?.risk ?? entry.risk ?? "high") === "high";
  if (isHighRisk && entry.decision === "allow") yield { path: ["decision"], message: CANNOT_ALLOW };

  const rules: string[][][] = [];
  for (const [index, { when, decision }] of (entry.rules ?? []).entries()) {
    if (isHighRisk && decision === "allow")
      yield { path: ["rules", index, "decision"], message: CANNOT_ALLOW };
    const condition = compileCondition(when);
    if (!condition.ok) yield { path: ["rules", index, "when"], message: condition.message };
    rules.push(condition.ok ? condition.value.paths : []);
  }
  // An upstream's schema is held against the entry when the stack starts.
  if (builtIn && (entry.rules || entry.fixed)) {
    const schema = z.toJSONSchema(builtIn.input, { io: "input" }) as JsonObject;
    yield* misfits({ fixed: Object.keys(entry.fixed ?? {}), rules }, schema);
  }
}

function* connectorProblems(connector: Connector): Generator<Problem> {
  const { type, url, command } = connector;
  if (!url === !command) {
    yield { path: [], message: "give it either a `url`, or the `command` that starts a stdio server." };
  } else if (command && type === "executor") {
    yield { path: ["command"], message: "an Executor is reached at its `url`. Run it as a daemon." };
  } else {
    // An environment that turns a program off inherits the keys that went with it.
    const forPrograms = command === null ? [] : (["args", "env", "cwd"] as const);
    const misplaced = command ? (["secret", "secret_path", "headers", "tunnel"] as const) : forPrograms;
    const advice = command ? "a `url`. Give a program its secrets under `env`." : "a `command`. Remove it.";
    for (const key of misplaced) {
      if (Object.keys(connector[key] ?? {}).length > 0)
        yield { path: [key], message: `this goes only with ${advice}` };
    }
    if (type === "executor" && connector.secret_path)
      yield { path: ["secret_path"], message: "an Executor takes its token as `secret`." };
  }
}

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
  } else if (
    workload.connectors[entry.connector]?.type === "executor" &&
    !isToolAddress(entry.name ?? tool)
  ) {
    const message =
      "give the tool's full address in Executor as `name`, like github.org.main.create_issue. Executor's own tools, such as `execute`, are never exposed.";
    yield { path: ["name"], message };
  }
  yield* policyProblems(tool, entry);
}

function* toolProblems(name: string, workload: Workload): Generator<Problem> {
  for (const [connector, entry] of Object.entries(workload.connectors)) {
    for (const { path, message } of connectorProblems(entry))
      yield { path: ["workloads", name, "connectors", connector, ...path], message };
  }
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

/** The tunnel decides where a request goes, if there is one. */
function executorAt({ type, url, tunnel }: Connector): string[] {
  if (type !== "executor" || !url) return [];
  const { host, pathname } = new URL(url);
  const place =
    host.replace(/^(localhost|\[::1\])(?=:|$)/, "127.0.0.1") + pathname.replace(/(\/mcp)?\/*$/, "");
  return [`the Executor at ${place}${tunnel ? ` through ${tunnel}` : ""}`];
}

/** Two workloads with one credential, or one Executor, are one identity downstream. */
function* sharingProblems(manifest: Manifest): Generator<Problem> {
  const holders = new Map<string, string>();
  for (const [name, { connectors }] of Object.entries(manifest.workloads)) {
    for (const [connector, entry] of Object.entries(connectors)) {
      for (const held of [
        ...secretsOf(entry).map((secret) => `the secret ${secret}`),
        ...executorAt(entry),
      ]) {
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
