import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { ConversationEntry } from "../../shared/channels/conversation-map.ts";
import type { Env } from "./env.ts";

export function conversationMap(env: Env): Promise<ConversationEntry[]> {
  return env.CONVERSATION.getByName(MAIN).entries();
}
