import { isObject } from "../../shared/json/canonical.ts";
import { parseKeepingDigits } from "../../shared/json/exact.ts";
import { suggest } from "../../shared/manifest/suggest.ts";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import { CliError, type Command, type Invocation } from "../command.ts";
import { Agent } from "../operator/agent.ts";
import { issueKey } from "../operator/issue-key.ts";
import { requireStack } from "../operator/local-file.ts";

function argumentsOf(text: string): unknown {
  try {
    const parsed = parseKeepingDigits(text);
    if (isObject(parsed)) return parsed;
  } catch {
    // Reported below, like any other text that is not an object.
  }
  throw new CliError(`The arguments must be one JSON object, such as '{"query":"boiler"}'.`);
}

async function agentFor(invocation: Invocation, workload: string): Promise<Agent> {
  if (invocation.environment !== "local")
    return new Agent(await issueKey(invocation, { workload, kind: "signing", lifetimeMs: 5 * MINUTE_MS }));
  const { workloads } = requireStack(invocation.dir);
  const access = Object.hasOwn(workloads, workload) && workloads[workload];
  if (!access)
    throw new CliError(`There is no workload "${workload}". ${suggest(workload, Object.keys(workloads))}`);
  return Agent.withToken(workload, access);
}

export default {
  usage: "WORKLOAD TOOL [JSON]",
  summary: "Make one call, as that workload",
  async run(invocation) {
    const [workload = "", tool = "", json = "{}"] = invocation.args;
    const args = argumentsOf(json);
    const { status, ...body } = await (await agentFor(invocation, workload)).call(tool, args);
    const { result, code, safe_message } = body;
    const text = result
      ? JSON.stringify(result.structuredContent ?? result.content, null, 2)
      : `${code}: ${safe_message}`;
    invocation.print(body, text);
    if (status >= 400 || result?.isError) invocation.fail();
  },
} satisfies Command;
