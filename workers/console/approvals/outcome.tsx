import type { FC } from "hono/jsx";
import * as z from "zod";
import type { Approval } from "../../../shared/calls/approval.ts";
import type { ApprovalDetail } from "../../../shared/calls/service.ts";
import { counted } from "../../../shared/text/counted.ts";
import { Text } from "../frame/text.tsx";

const MAX_RESULT_SHOWN = 4000;
const MAX_RESULT_PARSED = 100_000;

const TextResult = z.object({
  content: z.array(z.object({ type: z.literal("text"), text: z.string() })).min(1),
});

/** The tool's own words where it answered in text, and otherwise its JSON. */
function readable(result: string): string {
  const parsed = result.length <= MAX_RESULT_PARSED ? TextResult.safeParse(JSON.parse(result)) : undefined;
  return parsed?.data?.content.map(({ text }) => text).join("\n") || result;
}

function wordsFor({ approval, message, result }: ApprovalDetail, isPaused: boolean): string | undefined {
  const words: Partial<Record<Approval["state"], string>> = {
    approved: isPaused
      ? "It runs when you resume, unless it expires first."
      : "It runs as soon as its connector answers, unless it expires first.",
    running: "It was sent. The answer has not come yet.",
    succeeded: "It ran once.",
    denied: "You denied it. Nothing ran.",
    failed: message ?? (result && "The tool answered with an error."),
    expired: message,
    cancelled: message,
  };
  return words[approval.state];
}

export const Outcome: FC<{ detail: ApprovalDetail; isPaused: boolean }> = ({ detail, isPaused }) => {
  const result = detail.result && readable(detail.result);
  const words = wordsFor(detail, isPaused);
  if (!words) return null;
  return (
    <div id="outcome">
      <p>{words}</p>
      {result && (
        <details>
          <summary>Result</summary>
          {result.length > MAX_RESULT_SHOWN && (
            <small class="length">
              The first {MAX_RESULT_SHOWN.toLocaleString("en")} of {counted(result.length, "character")}.
            </small>
          )}
          <pre>
            <Text value={result.slice(0, MAX_RESULT_SHOWN).toWellFormed()} />
          </pre>
        </details>
      )}
    </div>
  );
};
