import { ok, type Result, refuse } from "../errors/result.ts";
import { isObject, type JsonObject } from "../json/canonical.ts";
import { argumentCheck, EACH, membersAt } from "../tools/arguments.ts";
import type { Condition } from "./cel.ts";
import { misfits } from "./fit.ts";
import type { ToolPolicy, Verdict } from "./policy.ts";

/** Validates one tool's arguments, and decides on them. */
export type Judge = (args: JsonObject) => Result<Verdict>;

export const MISFIT = "entry_does_not_fit";

const fold = (name: string): string => name.toUpperCase().toLowerCase();

/** Some servers match names in any letter case, so `TO` would reach them as `to`, unseen by a rule on `to`. */
function disguised(args: JsonObject, path: string[], schema: JsonObject): string | undefined {
  const parents = path.slice(0, -1);
  const name = path.at(-1) ?? "";
  let holders: unknown[] = [args];
  for (const key of parents) {
    holders = holders.flatMap((holder) => {
      if (typeof holder !== "object" || holder === null) return [];
      return key === EACH ? Object.values(holder) : [(holder as JsonObject)[key]];
    });
  }
  return holders
    .flatMap((holder) => (isObject(holder) ? Object.keys(holder) : []))
    .find(
      (key) => key !== name && fold(key) === fold(name) && !membersAt(schema, parents).names.includes(key),
    );
}

/** It refuses if the entry does not fit the schema, and the tool is then withheld. */
export async function judgeOf(policy: ToolPolicy, schema: JsonObject): Promise<Result<Judge>> {
  const { decision, fixed, rules = [] } = policy;
  const check = argumentCheck(schema);
  if (!fixed && rules.length === 0) {
    return ok((args) => {
      const valid = check(args);
      return valid.ok ? ok({ decision, reason: "default_decision", arguments: args }) : valid;
    });
  }

  // CEL is most of the Worker's start-up time, so it is loaded only for a tool that has rules.
  const cel = rules.length > 0 ? await import("./cel.ts") : undefined;
  const conditions: Condition[] = [];
  for (const { when } of rules) {
    const compiled = cel?.compileCondition(when);
    if (!compiled?.ok)
      return refuse("policy_denied", MISFIT, `rules.${conditions.length}.when: ${compiled?.message}`);
    conditions.push(compiled.value);
  }
  const named = { fixed: Object.keys(fixed ?? {}), rules: conditions.map(({ paths }) => paths) };
  const [misfit] = misfits(named, schema);
  if (misfit) return refuse("policy_denied", MISFIT, `${misfit.path.join(".")}: ${misfit.message}`);
  const paths = [...named.fixed.map((name) => [name]), ...named.rules.flat()];
  const governed = [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];

  return ok((given) => {
    const taken =
      named.fixed.find((name) => Object.hasOwn(given, name)) ??
      governed.map((path) => disguised(given, path, schema)).find((key) => key !== undefined);
    if (taken !== undefined) {
      const message = `Invalid arguments. ${JSON.stringify(taken)} is not an argument that you can set.`;
      return refuse("validation_failed", "reserved_argument", message);
    }
    const args = { ...given, ...fixed };
    const valid = check(args);
    if (!valid.ok) return valid;

    const input = cel?.celInputOf(args) ?? null;
    for (const [rule, condition] of conditions.entries()) {
      const found = condition.test(input);
      if (found === false) continue;
      return found === true
        ? ok({ decision: rules[rule]?.decision ?? "deny", reason: `rule_${rule + 1}`, rule, arguments: args })
        : ok({ decision: "deny", reason: `rule_${rule + 1}_error`, rule, error: found, arguments: args });
    }
    return ok({ decision, reason: "default_decision", arguments: args });
  });
}
