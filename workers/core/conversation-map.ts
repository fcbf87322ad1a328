import type { ConversationEntry } from "../../shared/channels/conversation-map.ts";
import type { Env } from "./env.ts";

export async function conversationMap(_env: Env): Promise<ConversationEntry[]> {
  return [];
}
