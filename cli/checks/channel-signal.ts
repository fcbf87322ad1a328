import { randomUUID } from "node:crypto";
import { sha256 } from "../../shared/crypto/hash.ts";
import { wantsChannel } from "../../shared/manifest/channels.ts";
import { channelChecks, type Voice } from "../channels/channel-checks.ts";
import { isPaired } from "../channels/pairing.ts";
import { stageSignal } from "../channels/relays.ts";
import { postSignal } from "../channels/signal-webhook.ts";
import type { Capability } from "../gates/capability.ts";

/** Other capabilities' checks in the same run cause these. */
const NOT_A_REPLY = /^Pantheon \(|^Message from |\/approvals\//;

const voice: Voice = {
  channel: "signal",
  async say({ stage, stack }, { id, text, from }) {
    const { owner } = await stageSignal(stage);
    const message = { text, sentAtMs: Number.parseInt(sha256(id).slice(0, 10), 16) };
    await postSignal(stack, { ...message, sender: from === "owner" ? owner : randomUUID() });
    // In a group, even the owner is as good as a stranger.
    if (from === "stranger") await postSignal(stack, { ...message, sender: owner, group: "Z3JvdXA=" });
  },
  async heard({ stage }) {
    const { owner, sent } = await stageSignal(stage);
    return sent.flatMap(({ recipients, message }) =>
      recipients.join() === owner && !NOT_A_REPLY.test(message) ? [message] : [],
    );
  },
};

export default {
  implementation: "shared/channels",
  isConfigured: (manifest) => wantsChannel(manifest, "signal"),
  components: () => ["hermes", "signal"],
  configuration: ({ hermes, signal, owner }) => [
    hermes,
    { ...signal, approvals: undefined },
    owner.id,
    owner.signal,
  ],
  leavesTrace: () => true,
  knownGaps: () => [
    "Signal's REST API never retries its webhook, so a message that arrives while Pantheon is unreachable is lost.",
  ],
  stage: async (stage) => void (await stageSignal(stage)),
  checks: (manifest) => [isPaired(manifest), ...channelChecks(voice)],
} satisfies Capability;
