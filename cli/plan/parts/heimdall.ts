import type { ConnectorSettings, HeimdallSettings } from "../../../shared/calls/settings.ts";
import { WORKLOAD_KEY } from "../../../shared/identity/credentials.ts";
import { type Connector, connectorSettingsOf, secretsOf } from "../../../shared/manifest/workloads.ts";
import { bindingName } from "../../../shared/platform/settings.ts";
import type { Upstream } from "../../../shared/platform/upstream.ts";
import { policiesOf } from "../../../shared/policy/resolve.ts";
import { reveal } from "../../../shared/text/reveal.ts";
import type { ToolReport } from "../../../shared/tools/review.ts";
import { CliError } from "../../command.ts";
import { manifestPath } from "../../deployment/deployment.ts";
import { bridgeFor } from "../../stdio/program.ts";
import { progress } from "../../terminal.ts";
import type { Plan, Started } from "../plan.ts";

/** A stdio server is a function binding of its own workload's Worker, so nothing else has a way to it. */
function host(plan: Plan, workload: string, name: string, entry: Connector): Upstream {
  const binding = bindingName("STDIO", name);
  if (plan.deployment.environment !== "local") {
    plan.blockers.push(
      `${workload}'s connector ${name} is a program on this machine, which a deployed Worker cannot start. Put it in an Executor (docs/tools.md, "Deploying local and OAuth servers").`,
    );
  }
  plan.heimdall(workload).localSetUps.push(({ options, onStop }) => {
    const bridge = bridgeFor(entry, plan.deployment, (line) =>
      progress(`${workload}/${name}: ${reveal(line)}`),
    );
    onStop(() => bridge.stop());
    if (plan.isOn("workloads")) void bridge.started();
    Object.assign(options.serviceBindings ?? {}, { [binding]: (request: Request) => bridge.fetch(request) });
  });
  return { url: "http://stdio/mcp", binding, headers: {}, timeoutMs: entry.timeout };
}

function planConnector(plan: Plan, workload: string, name: string, entry: Connector): ConnectorSettings {
  const heimdall = plan.heimdall(workload);
  // The Worker holds a program's secrets too, so that it can keep them out of results.
  for (const secret of secretsOf(entry)) heimdall.secret(secret);
  const { url } = entry;
  const upstream = url
    ? heimdall.reach(`workloads.${workload}.connectors.${name}`, { ...entry, url })
    : host(plan, workload, name, entry);
  return connectorSettingsOf(name, entry, upstream);
}

/** An upstream's schemas are known only once it answers, so this part of loading a manifest comes last. */
async function checkAgainstUpstreams(
  { manifest, deployment }: Plan,
  { api, following }: Started,
): Promise<void> {
  const entries = Object.values(manifest.workloads).flatMap(({ tools }) => Object.values(tools));
  if (!entries.some(({ connector, rules, fixed }) => connector && (following || rules || fixed))) return;
  const { tools } = await api.get<{ tools: ToolReport[] }>("/api/tools");

  // A deployment that is already running must not stop here. It withholds the tool instead.
  const misfits = tools.filter(({ state }) => state === "misfit");
  if (misfits.length > 0 && deployment.environment === "local") {
    const file = manifestPath(deployment.dir);
    const lines = misfits.map(
      ({ workload, tool, detail }) => `${file}: workloads.${workload}.tools.${tool}.${detail}`,
    );
    throw new CliError(reveal(lines.join("\n")));
  }
  const troubled = tools.filter(({ state }) => state !== "ready" && state !== "off");
  if (following && troubled.length > 0)
    progress(`Not ready: ${troubled.length} of ${tools.length} tools. \`pantheon tools list\` says why.`);
}

export default function planHeimdall(plan: Plan): void {
  for (const [name, workload] of Object.entries(plan.manifest.workloads)) {
    const heimdall = plan.heimdall(name);
    heimdall.probed = true;
    heimdall.key(WORKLOAD_KEY, bindingName(WORKLOAD_KEY, name));
    const connectors = Object.entries(workload.connectors).map(([connector, entry]) => [
      connector,
      planConnector(plan, name, connector, entry),
    ]);
    heimdall.set<HeimdallSettings>({
      workload: name,
      classifications: workload.classifications,
      rateLimit: workload.rate_limit,
      connectors: Object.fromEntries(connectors),
      tools: policiesOf(workload),
    });
  }
  plan.onStart.push((started) => checkAgainstUpstreams(plan, started));
  plan.leavesHome.push(
    "Tool calls and their results pass through Cloudflare. Those of writes and of HTTP calls are stored there.",
  );
}
