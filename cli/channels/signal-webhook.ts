import type { Throwaway } from "../stack/throwaway.ts";

export interface SignalMessage {
  sender: string;
  text: string;
  /** With the sender, what makes two deliveries one message. */
  sentAtMs: number;
  group?: string;
}

/** Posts a message to a throwaway stack's webhook, as Signal's REST API would. */
export async function postSignal(
  { stack }: Throwaway,
  { sender, text, sentAtMs, group }: SignalMessage,
): Promise<void> {
  const dataMessage = {
    timestamp: sentAtMs,
    message: text,
    groupInfo: group && { groupId: group, type: "DELIVER" },
  };
  const envelope = {
    source: sender,
    sourceNumber: null,
    sourceUuid: sender,
    timestamp: sentAtMs,
    dataMessage,
  };
  const params = { account: stack.plan.manifest.signal?.account, envelope };
  const response = await fetch(stack.local.channels?.signal_webhook ?? "", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", method: "receive", params }),
  });
  await response.body?.cancel();
}
