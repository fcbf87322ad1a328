import type { Stops } from "../../../shared/calls/service.ts";
import { ok, type Result } from "../../../shared/errors/result.ts";
import { answerOf, askEach, CHANGE_PATIENCE_MS } from "../../../shared/platform/ask.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { desks, type Env, settings } from "../context.ts";
import { noAnswerFrom } from "../ledgers.ts";

/** Whoever answers is changed, so that one Worker that is down cannot keep the others from stopping. */
export async function setStops(env: Env, change: Partial<Stops>): Promise<Result> {
  const { locked } = change;
  const [answers, logins] = await Promise.all([
    askEach(desks(env), (desk) => desk.setStops(envelope(change)), undefined, CHANGE_PATIENCE_MS),
    locked === undefined ||
      answerOf(() => env.LOGINS.setLocked(envelope(locked)).then(() => true), CHANGE_PATIENCE_MS),
  ]);
  const silent = [...settings().workloads.filter((_, index) => !answers[index]), ...(logins ? [] : ["core"])];
  if (silent.length > 0) return noAnswerFrom(silent, "The others have made the change. Try again.");
  return answers.find((answer) => !answer?.ok) ?? ok(null);
}
