import { ok, type Result, refuse } from "../errors/result.ts";
import type { JsonObject } from "../json/canonical.ts";

/** 1.5 runs a program. 1.6 can take the call as data. */
export type Dialect = "program" | "passthrough";

const UNSUPPORTED = refuse(
  "upstream_version_unsupported",
  "unknown_executor_dialect",
  "This is not an Executor that Pantheon can call. It supports 1.5, and 1.6 in passthrough mode.",
);
const DROPS_PROTO = refuse(
  "validation_failed",
  "inexact_value",
  'Executor would drop the key "__proto__" from these arguments. Nothing ran.',
);

/** Executor reports no version, so the tools that it lists are all there is to go by. */
export function dialectOf(tools: string[]): Result<Dialect> {
  const lists = (...names: string[]): boolean => names.every((name) => tools.includes(name));
  // Version 2 has `execute` and `resume` too, with other addresses and other results.
  if (lists("call") || lists("describe")) return UNSUPPORTED;
  if (lists("search", "invoke")) return ok("passthrough");
  return lists("execute", "resume") ? ok("program") : UNSUPPORTED;
}

/** Executor looks for Markdown fences in a program, so no backtick or line break may appear in one. */
function literal(text: string): string {
  return JSON.stringify(text).replace(
    /[`\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** The one program that we ever send. The address and the arguments are in it only as string literals. */
export function programFor(address: string, args: JsonObject): string {
  return `return await tools[${literal(address)}](JSON.parse(${literal(JSON.stringify(args))}));`;
}

/** The parameters of the `tools/call` that makes Executor call exactly one address. */
export function callOf(dialect: Dialect, address: string, args: JsonObject): Result<JsonObject> {
  if (dialect === "program") return ok({ name: "execute", arguments: { code: programFor(address, args) } });
  if (/[{,]"__proto__":/.test(JSON.stringify(args))) return DROPS_PROTO;
  return ok({ name: "invoke", arguments: { tool: `tools.${address}`, arguments: args } });
}
