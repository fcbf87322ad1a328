import * as z from "zod";
import { ok } from "../errors/result.ts";
import { envelope } from "../platform/envelope.ts";
import { type BuiltInTool, builtIn } from "../tools/built-in.ts";
import type { WorkloadMessagesService } from "./owner-messages.ts";

const MAX_TEXT_LENGTH = 4000;

const notify = builtIn({
  name: "owner.notify",
  description:
    "Sends the owner a short message, labelled with your name. It cannot ask for an approval, and gets no answer.",
  input: z.strictObject({ text: z.string().trim().min(1).max(MAX_TEXT_LENGTH) }),
  risk: "low",
  decision: "allow",
  capability: "workloads",
  idempotent: true,

  async run({ text }, { env }, { callId, cause }) {
    const messages = env.WORKLOAD_MESSAGES as WorkloadMessagesService;
    const sent = await messages.send(envelope({ key: callId, text }, cause));
    return sent.ok ? ok({ content: { accepted: true } }) : sent;
  },
});

export const channelTools: BuiltInTool[] = [notify];
