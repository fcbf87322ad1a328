import type { BuiltInTool } from "../tools/built-in.ts";

export const channelTools: BuiltInTool[] = [];
