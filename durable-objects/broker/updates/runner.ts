import { UpstreamFailure } from "../../../shared/broker/json-api.ts";
import { Komodo } from "../../../shared/broker/komodo.ts";
import type { KomodoSettings } from "../../../shared/broker/settings.ts";
import { advance, isRunning, type Look, type Rollout } from "../../../shared/broker/updates/rollout.ts";
import { logFailure } from "../../../shared/errors/log.ts";
import type { JobResult } from "../../base/outbox.ts";
import type { Office } from "../office.ts";
import type { Rollouts } from "./rollouts.ts";
import { Steps } from "./steps.ts";

/** Any failure counts against the step's time, so that none can hold the lock, or keep a rollback off, for ever. */
function waitingAfter(error: unknown): Look {
  if (error instanceof UpstreamFailure) return { kind: "waiting", detail: error.message };
  logFailure("A rollout's step", error);
  return { kind: "waiting", detail: "Pantheon could not carry it out" };
}

/** One run of the `rollout` job: one look at the current step. */
export async function runRollout(
  office: Office,
  rollouts: Rollouts,
  { upstream, pollMs, stepTimeoutMs }: KomodoSettings,
  id: string,
): Promise<JobResult> {
  const rollout = rollouts.find(id);
  const step = rollout?.steps[0];
  if (!rollout || !step) return undefined;
  // A restore may end the rollout while a look is awaited.
  const save = (next: Rollout): boolean =>
    office.transact(() => rollouts.running()?.id === id && rollouts.save(next) !== undefined);
  const checkpoint = (): void => {
    if (!save(rollout)) throw new Error("The rollout has ended.");
  };

  const startedAtMs = Date.now();
  const look = await new Steps(office, new Komodo(upstream, office.env), rollout, checkpoint)
    .look(step)
    .catch(waitingAfter);
  const { graceMs, steadyMs } = rollout.component.health;
  const limitMs = stepTimeoutMs + (step === "health" || step === "recheck" ? graceMs + steadyMs : 0);
  const next = advance(rollout, look, limitMs, Date.now());
  const isWaiting = next === rollout;
  if (isWaiting) next.progress.waitedMs += Date.now() - startedAtMs + pollMs;
  return save(next) && isRunning(next) ? { againAtMs: Date.now() + (isWaiting ? pollMs : 0) } : undefined;
}
