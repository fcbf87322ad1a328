import type { BuiltInTool } from "../tools/built-in.ts";

export const brokerTools: BuiltInTool[] = [];
