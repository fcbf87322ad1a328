import type { FC } from "hono/jsx";
import type { LedgerStatus } from "../../../shared/calls/service.ts";
import type { Answers } from "../ledgers.ts";
import { Icon } from "./icon.tsx";

export type Ledgers = Answers<LedgerStatus>;

/** It says "Paused" only when every workload has said so. */
function stateOf({ answers, silent }: Ledgers): { label: string; tone: string } {
  const paused = answers.filter((ledger) => ledger.paused).length;
  if (answers.some(({ locked }) => locked)) return { label: "Locked", tone: "bad" };
  if (paused > 0) {
    return { label: paused === answers.length + silent.length ? "Paused" : "Partly paused", tone: "warn" };
  }
  if (silent.length > 0) return { label: answers.length > 0 ? "Partly down" : "Down", tone: "bad" };
  if (answers.some(({ held }) => held)) return { label: "Updating", tone: "warn" };
  return { label: "Running", tone: "good" };
}

/** Whether calls run, and the buttons that change it. */
export const Brake: FC<{ ledgers: Ledgers; back: string }> = ({ ledgers, back }) => {
  const { answers, silent } = ledgers;
  const { label, tone } = stateOf(ledgers);
  return (
    <form method="post" action="/pause">
      <input type="hidden" name="back" value={back} />
      <div id="brake" data-live data-tone={tone}>
        <span role="status" class={`state ${tone}`}>
          {label}
        </span>
        {answers.some(({ paused, locked }) => paused && !locked) && (
          <button type="submit" id="resume" formaction="/resume">
            <Icon name="play" />
            Resume
          </button>
        )}
        {(silent.length > 0 || answers.some(({ paused }) => !paused)) && (
          <button type="submit" id="pause">
            <Icon name="pause" />
            Pause
          </button>
        )}
      </div>
    </form>
  );
};
