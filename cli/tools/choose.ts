import { suggest } from "../../shared/manifest/suggest.ts";
import { mcpName } from "../../shared/tools/names.ts";
import { CliError } from "../command.ts";

export function requireWorkload(name: string, known: string[]): void {
  if (!known.includes(name)) throw new CliError(`There is no workload "${name}". ${suggest(name, known)}`);
}

/** A tool answers to its manifest name, and to the name that MCP clients see. */
export function requireTool<Item extends { tool: string }>(
  workload: string,
  name: string,
  items: Item[],
): Item {
  const found = items.find(({ tool }) => tool === name || mcpName(tool) === name);
  if (found) return found;
  const advice = suggest(
    name,
    items.map(({ tool }) => tool),
  );
  throw new CliError(`${workload} has no tool "${name}", so a call to it is denied. ${advice}`);
}
