import type { FC } from "hono/jsx";
import type { Approval } from "../../../shared/calls/approval.ts";
import type { ApprovalDetail } from "../../../shared/calls/service.ts";
import { Text } from "../frame/text.tsx";
import { counted } from "../frame/words.tsx";

const MAX_RESULT_SHOWN = 4000;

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
  const { result } = detail;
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
