import { CHANNELS, type Channel } from "../../../shared/channels/message.ts";
import {
  AFFINE_AI_KEY,
  CHANNEL_CAPABILITIES,
  CHAT_KEY,
  type ChannelsSettings,
  type CoreSettings,
  type Mailbox,
  SIGNAL_WEBHOOK_KEY,
  type SignalAccount,
} from "../../../shared/channels/settings.ts";
import { hermesWorkloadOf, mailboxOf, wantsChannel } from "../../../shared/manifest/channels.ts";
import { heimdallBinding } from "../../../shared/platform/settings.ts";
import { SECOND_MS } from "../../../shared/platform/time.ts";
import { addPostOffice } from "../../channels/local-mail.ts";
import type { Plan } from "../plan.ts";

const DNS_TIMEOUT_MS = 10 * SECOND_MS;

/** What core and the channels Worker must agree on. */
interface Common {
  consoleUrl: string;
  channels: Channel[];
  signal?: SignalAccount;
  email?: Mailbox;
}

function planCore(plan: Plan, common: Common): void {
  const { hermes, signal, notifications, workloads } = plan.manifest;
  const { webhook } = notifications;
  const core = plan.worker("core");
  core.probed ||= Boolean(hermes || signal);
  core.set<CoreSettings>({
    ...common,
    hermes: hermes && core.reach("hermes", hermes),
    turnTimeoutMs: hermes?.turn_timeout,
    hermesWorkload: hermesWorkloadOf(plan.manifest),
    signal: signal &&
      common.signal && {
        ...common.signal,
        upstream: core.reach("signal", signal),
        notices: plan.isOn("signal-approval") || plan.isOn("channel-signal"),
        hermesHasOwnAccount: signal.hermes_account !== undefined,
      },
    webhook: webhook && {
      upstream: core.reach("notifications.webhook", webhook),
      fullText: webhook.full_text,
    },
    notifyRate: notifications.rate_limit,
  });
  if (common.email) {
    const { address, sender } = common.email;
    core.wrangler.send_email = [
      { name: "EMAIL", destination_address: sender, allowed_sender_addresses: [address] },
    ];
    core.localSetUps.push((runtime) => addPostOffice(runtime, plan.deployment.dir));
  }

  plan.worker("console").bind("CHANNEL_RECORDS", "core", "ChannelRecords");
  for (const workload of plan.workloadsUsing("owner"))
    plan.heimdall(workload).bind("WORKLOAD_MESSAGES", "core", "WorkloadMessages");
  if (!hermes && !signal && !webhook) return;
  for (const workload of Object.keys(workloads))
    plan.heimdall(workload).bind("ANNOUNCEMENTS", "core", "Announcements");
}

function planIngress(plan: Plan, common: Common): void {
  const { manifest, deployment } = plan;
  const { signal, chat, email, owner } = manifest;
  const workloads = Object.keys(manifest.workloads);
  const worker = plan.worker("channels");
  const url = plan.options.urlOf(worker.name);
  const resolver =
    email && worker.reach("email.resolver", { url: email.resolver, headers: {}, timeout: DNS_TIMEOUT_MS });
  worker.set<ChannelsSettings>({
    ...common,
    workloads,
    ownerEmail: owner.email,
    openWebUi: chat.open_webui,
    email: common.email && resolver && { ...common.email, resolver },
  });
  if (chat.open_webui) worker.secret(chat.open_webui.secret);
  worker.bind("CONVERSATIONS", "core", "Conversations");
  worker.bind("LOCK", "core", "LockState");
  for (const workload of workloads)
    worker.bind(heimdallBinding(workload), plan.heimdall(workload).name, "ChannelDesk");
  if (signal) plan.worker("console").bind("PAIRING", worker.name, "Pairing");

  plan.localFile.channels = {
    url,
    ...(signal && { signal_webhook: `${url}/signal/${worker.key(SIGNAL_WEBHOOK_KEY)}` }),
    ...(wantsChannel(manifest, "webui") && { chat_key: worker.key(CHAT_KEY) }),
    ...(wantsChannel(manifest, "affine") && { affine_key: worker.key(AFFINE_AI_KEY) }),
  };

  const keys = `keys.${deployment.environment}.env`;
  plan.leavesHome.push(
    "Your messages and their answers pass through Cloudflare, and are stored there until they are delivered.",
  );
  if (signal) {
    plan.manualSteps.push(
      `Give Signal's REST API RECEIVE_WEBHOOK_URL=${url}/signal/<${SIGNAL_WEBHOOK_KEY} from ${keys}>. ` +
        "It cannot log in, so if Access covers that host, add a Bypass policy for /signal/*.",
    );
  }
  if (common.email) {
    const { address, sender } = common.email;
    plan.manualSteps.push(
      `In Email Routing, send ${address} to the channels Worker, and verify ${sender} as a destination address.`,
    );
  }
}

export default function planChannels(plan: Plan): void {
  const { manifest } = plan;
  const { signal, owner } = manifest;
  const wanted = CHANNELS.filter((channel) => wantsChannel(manifest, channel));
  const common: Common = {
    consoleUrl: plan.options.urlOf("console"),
    channels: wanted.filter((channel) => plan.isOn(CHANNEL_CAPABILITIES[channel])),
    signal: signal && {
      account: signal.account,
      owner: owner.signal,
      approvals: signal.approvals && plan.isOn("signal-approval"),
    },
    email: mailboxOf(manifest),
  };
  planCore(plan, common);
  if (signal || wanted.length > 0) planIngress(plan, common);
}
