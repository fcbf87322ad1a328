import { AFFINE_AI_KEY } from "../../shared/channels/settings.ts";
import { wantsChannel } from "../../shared/manifest/channels.ts";
import { apiVoice } from "../channels/api-voice.ts";
import { channelChecks } from "../channels/channel-checks.ts";
import { stageHermes } from "../channels/relays.ts";
import type { Capability } from "../gates/capability.ts";

const voice = apiVoice<{ output: { content: { text: string }[] }[] }>({
  channel: "affine",
  path: "/v1/responses",
  key: AFFINE_AI_KEY,
  body: (input) => ({ input }),
  textOf: ({ output }) => output[0]?.content[0]?.text,
});

export default {
  implementation: "shared/channels",
  isConfigured: (manifest) => wantsChannel(manifest, "affine"),
  components: () => ["hermes"],
  configuration: ({ hermes, owner }) => [hermes, owner.id],
  leavesTrace: () => true,
  knownGaps: () => [
    "AFFiNE does not prove who is typing. Everyone who can use its AI with this key talks as the owner.",
  ],
  async stage(stage) {
    await stageHermes(stage);
    stage.manifest.affine_ai = true;
  },
  checks: () => channelChecks(voice),
} satisfies Capability;
