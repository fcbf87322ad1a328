import type { Action, Command } from "../command.ts";

/** Each action is loaded only when it runs, so that `list` does not wait for CEL or the importer. */
const action = (usage: string, summary: string, load: () => Promise<Action["run"]>): Action => ({
  usage,
  summary,
  run: async (invocation) => (await load())(invocation),
});

export default {
  defaultAction: "list",
  actions: {
    list: action(
      "[WORKLOAD]",
      "List each tool with its policy and state",
      async () => (await import("../tools/list.ts")).listTools,
    ),
    import: {
      ...action(
        "[FILE] --workload NAME [--trust-hints]",
        "Add the servers of an MCP client's file, or the new tools of the workload's connectors",
        async () => (await import("../tools/import.ts")).importTools,
      ),
      options: { workload: { type: "string" }, "trust-hints": { type: "boolean" } },
    },
    explain: action(
      "WORKLOAD TOOL [JSON]",
      "Show which rule decides a call, without making it",
      async () => (await import("../tools/explain.ts")).explainCall,
    ),
    diff: action(
      "[WORKLOAD] [TOOL]",
      "Show how upstreams have changed their tools",
      async () => (await import("../tools/changes.ts")).showChanges,
    ),
    accept: action(
      "[WORKLOAD] [TOOL]",
      "Accept the changes that `tools diff` showed",
      async () => (await import("../tools/changes.ts")).acceptChanges,
    ),
  },
} satisfies Command;
