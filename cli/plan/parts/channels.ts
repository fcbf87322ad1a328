import type { CoreSettings } from "../../../shared/channels/settings.ts";
import type { Plan } from "../plan.ts";

export default function planChannels(plan: Plan): void {
  const { hermes, signal, notifications, owner, workloads } = plan.manifest;
  const { webhook } = notifications;
  const core = plan.worker("core");
  core.set<CoreSettings>({
    consoleUrl: plan.options.urlOf("console"),
    channels: [],
    hermes: hermes && core.reach("hermes", hermes),
    turnTimeoutMs: hermes?.turn_timeout,
    signal: signal && {
      upstream: core.reach("signal", signal),
      account: signal.account,
      owner: owner.signal,
      approvals: signal.approvals && plan.isOn("signal-approval"),
      notices: plan.isOn("signal-approval") || plan.isOn("channel-signal"),
      hermesHasOwnAccount: signal.hermes_account !== undefined,
    },
    webhook: webhook && {
      upstream: core.reach("notifications.webhook", webhook),
      fullText: webhook.full_text,
    },
    notifyRate: notifications.rate_limit,
  });

  plan.worker("console").bind("CHANNEL_RECORDS", "core", "ChannelRecords");
  for (const workload of plan.workloadsUsing("owner"))
    plan.heimdall(workload).bind("WORKLOAD_MESSAGES", "core", "WorkloadMessages");
  if (hermes || signal || webhook) {
    for (const workload of Object.keys(workloads))
      plan.heimdall(workload).bind("ANNOUNCEMENTS", "core", "Announcements");
  }
}
