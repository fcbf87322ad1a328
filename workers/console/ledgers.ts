import type { ConsoleDeskService } from "../../shared/calls/service.ts";
import { type Refusal, refuse } from "../../shared/errors/result.ts";
import { askEach } from "../../shared/platform/ask.ts";
import { desks, type Env, settings } from "./context.ts";

export interface Answers<Value> {
  answers: Value[];
  /** The workloads that gave none. */
  silent: string[];
}

/** Asks every workload's Ledger. An answer that `isFinal` ends the wait, and then `silent` means nothing. */
export async function askLedgers<Value extends object | null>(
  env: Env,
  ask: (desk: ConsoleDeskService) => Promise<Value>,
  isFinal?: (answer: Value) => boolean,
): Promise<Answers<Value>> {
  const all = await askEach(desks(env), ask, isFinal);
  return {
    answers: all.filter((answer) => answer !== undefined),
    silent: settings().workloads.filter((_, index) => all[index] === undefined),
  };
}

export function noAnswerFrom(silent: string[], consequence: string): Refusal {
  return refuse(
    "connector_unavailable",
    "ledger_unreachable",
    `No answer came from ${silent.join(", ")}. ${consequence}`,
  );
}
