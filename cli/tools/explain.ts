import * as z from "zod";
import { isObject, type JsonObject } from "../../shared/json/canonical.ts";
import { parseExact } from "../../shared/json/exact.ts";
import type { Workload } from "../../shared/manifest/workloads.ts";
import { judgeOf } from "../../shared/policy/judge.ts";
import type { ToolPolicy, Verdict } from "../../shared/policy/policy.ts";
import { policiesOf } from "../../shared/policy/resolve.ts";
import { reveal } from "../../shared/text/reveal.ts";
import { BUILT_IN_TOOLS } from "../../shared/tools/built-in-tools.ts";
import { CliError, type Invocation } from "../command.ts";
import { requireTool, requireWorkload } from "./choose.ts";

function argumentsOf(text: string): JsonObject {
  const { value, exact } = parseExact(Buffer.from(text));
  if (!isObject(value))
    throw new CliError(`The arguments must be one JSON object, such as '{"to":"sam@example.com"}'.`);
  if (!exact.ok) throw new CliError(exact.message);
  return value as JsonObject;
}

function describe({ rules = [], risk, fixed, approveVia }: ToolPolicy, verdict: Verdict): string[] {
  const { decision, rule, error } = verdict;
  const tried = rules.slice(0, (rule ?? rules.length) + 1).map(({ when }, index) => {
    const finding = index !== rule ? "does not match" : error ? `fails (${error})` : "matches";
    return `  rule ${index + 1} ${finding}: ${when}`;
  });
  const byDefault = `${rules.length > 0 ? "no rule matches, so" : "there are no rules, so"} the entry's decision stands (risk: ${risk})`;
  const why =
    rule === undefined
      ? byDefault
      : `rule ${rule + 1} ${error ? "cannot be evaluated, which denies" : "decides"}`;
  return [
    `${decision}: ${why}.`,
    ...tried,
    ...(fixed && decision !== "deny" ? [`It would send ${JSON.stringify(verdict.arguments)}.`] : []),
    ...(decision === "ask"
      ? [`The owner can approve it through ${approveVia.join(" or ")}, where enabled.`]
      : []),
  ];
}

/** From the manifest alone, with the Ledger's own code. It needs no stack, and reaches no upstream. */
export async function explainCall({ args, deployment, print }: Invocation): Promise<void> {
  const [workload = "", name = "", json = "{}"] = args;
  const { workloads } = (await deployment()).manifest;
  requireWorkload(workload, Object.keys(workloads));
  const policy = requireTool(workload, name, policiesOf(workloads[workload] as Workload));
  const builtIn = BUILT_IN_TOOLS.get(policy.tool);
  const judge = await judgeOf(
    policy,
    builtIn ? (z.toJSONSchema(builtIn.input, { io: "input" }) as JsonObject) : {},
  );
  const verdict = judge.ok ? judge.value(argumentsOf(json)) : judge;
  const subject = { workload, tool: policy.tool, risk: policy.risk };
  if (!verdict.ok) {
    const { reason, message } = verdict;
    return print(
      { ...subject, decision: "deny", reason, rule: null, error: message },
      reveal(`deny: ${message}`),
    );
  }

  const { rule, ...rest } = verdict.value;
  const decidedBy = rule === undefined ? null : { number: rule + 1, ...policy.rules?.[rule] };
  const caveat =
    builtIn || rest.decision === "deny" ? [] : ["A real call must also fit the upstream's own schema."];
  print(
    { ...subject, ...rest, rule: decidedBy },
    reveal([...describe(policy, verdict.value), ...caveat].join("\n")),
  );
}
