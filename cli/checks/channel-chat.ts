import { CHAT_KEY } from "../../shared/channels/settings.ts";
import { wantsChannel } from "../../shared/manifest/channels.ts";
import { apiVoice } from "../channels/api-voice.ts";
import { channelChecks } from "../channels/channel-checks.ts";
import { stageHermes } from "../channels/relays.ts";
import type { Capability } from "../gates/capability.ts";

const voice = apiVoice<{ choices: { message: { content: string } }[] }>({
  channel: "webui",
  path: "/v1/chat/completions",
  key: CHAT_KEY,
  body: (content) => ({ messages: [{ role: "user", content }] }),
  textOf: ({ choices }) => choices[0]?.message.content,
});

export default {
  implementation: "shared/channels",
  isConfigured: (manifest) => wantsChannel(manifest, "webui"),
  components: () => ["hermes"],
  configuration: ({ hermes, chat, owner }) => [hermes, chat, owner.id, chat.open_webui && owner.email],
  leavesTrace: () => true,
  knownGaps: ({ chat }) =>
    chat.open_webui
      ? []
      : ["Whoever holds the chat key talks as the owner. With several users, set chat.open_webui."],
  stage: async (stage) => void (await stageHermes(stage)),
  checks: () => channelChecks(voice),
} satisfies Capability;
