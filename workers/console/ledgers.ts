import { deskOf } from "../../shared/calls/desks.ts";
import type { ConsoleDeskService } from "../../shared/calls/service.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { type Refusal, refuse } from "../../shared/errors/result.ts";
import { SECOND_MS, within } from "../../shared/platform/time.ts";
import { type Env, settings } from "./context.ts";

/** How long a page waits for one Worker before it goes on without it. */
export const PATIENCE_MS = 4 * SECOND_MS;

/** For what is worth nothing without the answer: a decision, a pause, a script's question. */
export const LONG_PATIENCE_MS = 20 * SECOND_MS;

/** Another Worker's answer, or undefined if it failed or took too long. */
export async function answerOf<Value>(
  ask: () => Promise<Value>,
  limitMs = PATIENCE_MS,
): Promise<Value | undefined> {
  try {
    return await within(limitMs, ask());
  } catch (error) {
    logFailure("Asking another Worker", error);
    return undefined;
  }
}

export interface Answers<Value> {
  answers: Value[];
  /** The workloads that gave none. */
  silent: string[];
}

/**
 * Asks every workload's Ledger at once, so that one that is down hides and stops nothing of the others.
 * An answer that `isFinal` ends the wait for the rest.
 */
export function askLedgers<Value extends object | null>(
  env: Env,
  ask: (desk: ConsoleDeskService) => Promise<Value>,
  { limitMs, isFinal }: { limitMs?: number; isFinal?(answer: Value): boolean } = {},
): Promise<Answers<Value>> {
  const { workloads } = settings();
  return new Promise((resolve) => {
    const asked = workloads.map(async (workload) => {
      const answer = await answerOf(() => ask(deskOf(env, workload)), limitMs);
      if (answer !== undefined && isFinal?.(answer)) resolve({ answers: [answer], silent: [] });
      return answer;
    });
    void Promise.all(asked).then((all) =>
      resolve({
        answers: all.filter((answer) => answer !== undefined),
        silent: workloads.filter((_, index) => all[index] === undefined),
      }),
    );
  });
}

export function noAnswerFrom(silent: string[], consequence: string): Refusal {
  return refuse(
    "connector_unavailable",
    "ledger_unreachable",
    `No answer came from ${silent.join(", ")}. ${consequence}`,
  );
}
