import * as z from "zod";
import { ok, refuse } from "../errors/result.ts";
import { parseKeepingDigits } from "../json/exact.ts";
import { SECOND_MS, timestamp } from "../platform/time.ts";
import { type BuiltInTool, builtIn } from "../tools/built-in.ts";
import { STATUS_TOOL } from "../tools/names.ts";

/** Under the minute after which common clients give up. */
const MAX_WAIT_SECONDS = 50;

/** A larger result is sent once, in `structuredContent`, and not a second time as content blocks. */
const MAX_ECHOED_LENGTH = 6_000_000;

export const approvalStatus: BuiltInTool = builtIn({
  name: STATUS_TOOL,
  description:
    "Gives the state of a call that needed the owner's approval, and its result once it has run. " +
    "An approved call runs by itself: never send it again.",
  input: z.strictObject({
    approval_id: z.string().max(200),
    wait_seconds: z
      .number()
      .min(0)
      .optional()
      .describe(`Waits for the outcome, for at most ${MAX_WAIT_SECONDS} seconds`),
  }),
  risk: "read",
  capability: "workloads",

  async run({ approval_id, wait_seconds = 0 }, host) {
    const past = await host.history(approval_id, Math.min(wait_seconds, MAX_WAIT_SECONDS) * SECOND_MS);
    if (past?.call.approval?.id !== approval_id) {
      return refuse("validation_failed", "unknown_approval", "This workload has no approval with that id.");
    }
    const { state, refusal, approval } = past.call;
    const status = {
      approval_id,
      state,
      expires_at: timestamp(approval.expiresAtMs),
      code: refusal?.code,
      message: refusal?.message,
    };
    if (past.result === undefined) return ok({ content: status });

    const result = parseKeepingDigits(past.result) as { content: object[] };
    const echoed = past.result.length <= MAX_ECHOED_LENGTH ? result.content : [];
    return ok({
      content: { ...status, result },
      blocks: [{ type: "text", text: JSON.stringify(status) }, ...echoed],
    });
  },
});
