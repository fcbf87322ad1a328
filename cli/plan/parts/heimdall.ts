import type { HeimdallSettings } from "../../../shared/calls/settings.ts";
import { WORKLOAD_KEY } from "../../../shared/identity/credentials.ts";
import { componentOf } from "../../../shared/manifest/workloads.ts";
import { policiesOf } from "../../../shared/policy/resolve.ts";
import type { Plan } from "../plan.ts";

export default function planHeimdall(plan: Plan): void {
  for (const [name, workload] of Object.entries(plan.manifest.workloads)) {
    const heimdall = plan.heimdall(name);
    heimdall.probed = true;
    heimdall.key(WORKLOAD_KEY, `${WORKLOAD_KEY}_${name.toUpperCase().replaceAll("-", "_")}`);
    const connectors = Object.entries(workload.connectors).map(([connector, entry]) => {
      const upstream = heimdall.reach(`workloads.${name}.connectors.${connector}`, entry);
      return [connector, { type: entry.type, upstream, component: componentOf(connector, entry) }];
    });
    heimdall.set<HeimdallSettings>({
      workload: name,
      classifications: workload.classifications,
      rateLimit: workload.rate_limit,
      connectors: Object.fromEntries(connectors),
      tools: policiesOf(workload),
    });
  }
  plan.leavesHome.push(
    "Tool calls and their results pass through Cloudflare. Those of writes and of HTTP calls are stored there.",
  );
}
