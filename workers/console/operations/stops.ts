import type { Stops } from "../../../shared/calls/service.ts";
import { ok, type Result } from "../../../shared/errors/result.ts";
import { answerOf } from "../../../shared/platform/ask.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { Env } from "../context.ts";
import { askLedgers, noAnswerFrom } from "../ledgers.ts";

/** Whoever answers is changed, so that one Worker that is down cannot keep the others from stopping. */
export async function setStops(env: Env, change: Partial<Stops>): Promise<Result> {
  const { locked } = change;
  const [{ answers, silent }, logins] = await Promise.all([
    askLedgers(env, (desk) => desk.setStops(envelope(change))),
    locked === undefined || answerOf(() => env.LOGINS.setLocked(envelope(locked)).then(() => true)),
  ]);
  const unchanged = logins ? silent : [...silent, "core"];
  if (unchanged.length > 0) return noAnswerFrom(unchanged, "The others have made the change. Try again.");
  return answers.find((answer) => !answer.ok) ?? ok(null);
}
