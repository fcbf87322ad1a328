import type { BuiltInTool } from "../tools/built-in.ts";
import { accept, reject, supersede, trash, update } from "./tools/changing.ts";
import { draft } from "./tools/drafting.ts";
import { read, search } from "./tools/reading.ts";

export const knowledgeTools: BuiltInTool[] = [search, read, draft, accept, reject, update, supersede, trash];
