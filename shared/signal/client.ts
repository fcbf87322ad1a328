import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { Send } from "../platform/upstream.ts";

const Receipt = z.object({
  timestamp: z.union([z.string(), z.number()]),
  errors: z.object({ recipients: z.array(z.unknown()).nullish() }).nullish(),
});

/** 0.100 answers with one receipt, and later versions with a list. */
const SendReply = z.union([Receipt.transform((receipt) => [receipt]), z.array(Receipt).min(1)]);

export const SIGNAL_UNREACHABLE = refuse(
  "connector_unavailable",
  "unreachable",
  "Signal's REST API does not answer.",
);
const REJECTED = refuse("connector_unavailable", "rejected", "Signal did not accept the message.");
const THROTTLED = refuse("rate_limited", "rate_limited", "Signal is limiting this account.");

/** Sends one message through signal-cli-rest-api, as plain text: styled mode would swallow characters. */
export async function sendSignal(
  send: Send,
  account: string,
  recipient: string,
  message: string,
): Promise<Result> {
  const response = await send("/v2/send", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ number: account, recipients: [recipient], message, text_mode: "normal" }),
  }).catch(() => undefined);
  if (!response) return SIGNAL_UNREACHABLE;
  const { data: receipts } = SendReply.safeParse(await response.json().catch(() => undefined));
  if (response.status === 429) return THROTTLED;
  // A 201 can still name recipients that were not reached.
  return response.ok && receipts?.every(({ errors }) => !errors?.recipients?.length) ? ok(null) : REJECTED;
}
