/** Clients allow 64 characters, and put a prefix such as `mcp__heimdall__` in front. */
export const MAX_TOOL_NAME_LENGTH = 48;

export const STATUS_TOOL = "approval.status";

/** Many clients refuse dots in a tool's name. */
export function mcpName(tool: string): string {
  return tool.replaceAll(".", "_");
}
