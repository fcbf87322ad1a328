import { monitorsOf } from "../../../shared/manifest/monitors.ts";
import { allowedOriginOf, isPublic } from "../../../shared/monitors/address.ts";
import type { CapturesSettings, CaptureWebhookSettings } from "../../../shared/monitors/monitor.ts";
import { CliError } from "../../command.ts";
import { confineEgress } from "../../stack/public-egress.ts";
import type { Plan } from "../plan.ts";

function allowedOriginsOf({ options, deployment }: Plan): string[] {
  if (deployment.environment !== "local") return [];
  return (options.allowedSources ?? []).map((source) => {
    const origin = allowedOriginOf(source);
    if (origin) return origin;
    throw new CliError(
      `--allow-source takes the HOST:PORT of a local server, such as 127.0.0.1:8000, and never a link-local address. "${source}" is not one.`,
    );
  });
}

export default function planMonitors(plan: Plan): void {
  const { manifest } = plan;
  const allowedOrigins = allowedOriginsOf(plan);
  const monitors = monitorsOf(manifest);
  const workloads = plan.workloadsUsing("captures");
  if (monitors.length === 0 && workloads.length === 0) return;

  const captures = plan.worker("captures");
  const core = plan.worker("core");
  captures.set<CapturesSettings>({
    monitors,
    allowedOrigins,
    consumers: workloads.filter((name) => manifest.workloads[name]?.tools["captures.events"]),
    pushes: manifest.capture_webhook !== undefined,
  });
  captures.localSetUps.push((runtime) => confineEgress(runtime, allowedOrigins));
  captures.bind("OWNER", core.name, "OwnerMessages");
  if (manifest.capture_webhook) {
    core.set<CaptureWebhookSettings>({
      captureWebhook: core.reach("capture_webhook", manifest.capture_webhook),
    });
    captures.bind("WEBHOOK", core.name, "CaptureWebhook");
  }
  plan.worker("console").bind("MONITOR_DESK", captures.name, "MonitorDesk");
  for (const workload of workloads) plan.heimdall(workload).bind("CAPTURES", captures.name, "Captures");

  plan.leavesHome.push("Monitored pages are fetched from Cloudflare, and their captures are stored there.");
  for (const { monitor_id, source, enabled } of monitors) {
    if (enabled && !isPublic(new URL(source)))
      plan.blockers.push(
        `monitors.${monitor_id}.source is not a public address. Change it, or disable the monitor.`,
      );
  }
}
