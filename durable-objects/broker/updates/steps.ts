import { UpstreamFailure } from "../../../shared/broker/json-api.ts";
import type { Execution, Komodo } from "../../../shared/broker/komodo.ts";
import { writeVariable } from "../../../shared/broker/updates/environment.ts";
import { describeFailures, type Target } from "../../../shared/broker/updates/health.ts";
import { driftOf, isSamePin, observe, type Pin, pinOf } from "../../../shared/broker/updates/pin.ts";
import { isRecovery, type Look, type Rollout, type Step } from "../../../shared/broker/updates/rollout.ts";
import type { Office } from "../office.ts";
import { runSuite } from "./suite.ts";

/** After so many looks without a trace of it in Komodo, an execution has not arrived, and is sent again. */
const MISSES_UNTIL_LOST = 12;

const DONE: Look = { kind: "done" };
const NOT_NEEDED: Look = { kind: "done", detail: "not needed: the new version never ran" };

/**
 * One look at a rollout's current step. It notes what it learns in its own copy of the rollout, which the
 * runner then saves. Every step can be entered again after a crash at any point.
 */
export class Steps {
  readonly #office: Office;
  readonly #komodo: Komodo;
  readonly #rollout: Rollout;
  /** Saves the copy now. It throws if the rollout has been ended meanwhile. */
  readonly #checkpoint: () => void;

  constructor(office: Office, komodo: Komodo, rollout: Rollout, checkpoint: () => void) {
    this.#office = office;
    this.#komodo = komodo;
    this.#rollout = rollout;
    this.#checkpoint = checkpoint;
  }

  async look(step: Step): Promise<Look> {
    const { kind, component, from, to, isDataUntouched } = this.#rollout;
    const { backup = "", restore = "" } = component.recovery;
    // A commit can change any service of the stack.
    const target = { stack: component.stack, services: kind === "commit" ? [] : [component.service] };
    switch (step) {
      case "confirm":
        return this.#confirm();
      case "backup":
        return this.#execute({ operation: "RunProcedure", procedure: backup });
      case "pin":
        return this.#pin();
      case "deploy":
      case "redeploy":
        return this.#execute({ operation: "DeployStack", ...target });
      case "restart":
        return this.#execute({ operation: "RestartStack", ...target });
      case "health":
        return this.#health(step, to);
      case "unpin":
        return this.#unpin();
      case "stop":
        return isDataUntouched ? NOT_NEEDED : this.#execute({ operation: "StopStack", ...target });
      case "restore":
        return isDataUntouched
          ? NOT_NEEDED
          : this.#execute({ operation: "RunProcedure", procedure: restore });
      case "recheck":
        return this.#health(step, from);
    }
  }

  async #confirm(): Promise<Look> {
    const { component, observed } = this.#rollout;
    const seen = await observe(this.#komodo, component);
    if (!seen.ok) return { kind: "refused", detail: seen.message };
    const drift = driftOf(component, seen.value, {
      expected: observed,
      mayBeDown: isRecovery(this.#rollout),
    });
    this.#rollout.containerId = seen.value.container?.Id ?? undefined;
    return drift ? { kind: "refused", detail: drift.message } : DONE;
  }

  async #pin(): Promise<Look> {
    const { component, to } = this.#rollout;
    const written = pinOf(component, await this.#komodo.stack(component.stack));
    // A backup can take long, so drift is looked for once more, unless the new pin is there already.
    const confirmed = written.ok && isSamePin(written.value, to) ? DONE : await this.#confirm();
    return confirmed.kind === "done" ? this.#write(to) : confirmed;
  }

  async #unpin(): Promise<Look> {
    const { kind, component, from, containerId, log } = this.#rollout;
    if (await this.#komodo.isBusy(component.stack)) return { kind: "waiting", detail: "the stack is busy" };
    // Restoring would lose what the old version has written since the backup, for nothing.
    const container = await this.#komodo.container(component.stack, component.service);
    const isSameContainer = containerId !== undefined && container?.Id === containerId;
    const hasDeployed = log.some(({ step }) => step === "deploy");
    this.#rollout.isDataUntouched = !hasDeployed || (kind === "update" && isSameContainer);
    return this.#write(from);
  }

  /** Komodo has no compare-and-swap, so nothing else is awaited between the read and the write. */
  async #write({ image, commit }: Pin): Promise<Look> {
    const { component, observed, from, to } = this.#rollout;
    const stack = await this.#komodo.stack(component.stack);
    const found = pinOf(component, stack);
    const environment = writeVariable(stack.config.environment, component.variable, image);
    if (!found.ok || !environment.ok || ![observed, from, to].some((ours) => isSamePin(ours, found.value)))
      return { kind: "refused", detail: "somebody else has changed the stack's pin" };
    this.#checkpoint();
    await this.#komodo.configure(stack._id, { environment: environment.value, commit });
    return DONE;
  }

  /** Komodo has no idempotency key. So the intent is saved first, and a lost reply is looked for in its history. */
  async #execute(execution: Execution): Promise<Look> {
    const { progress } = this.#rollout;
    const { sent } = progress;
    if (!sent) return this.#send(execution);
    sent.updateId ??= (await this.#komodo.history(execution)).find(
      ({ start_ts }) => start_ts > sent.afterTs,
    )?.id;
    if (!sent.updateId) {
      if (++sent.misses >= MISSES_UNTIL_LOST) progress.sent = undefined;
      return { kind: "waiting", detail: "Komodo has not received it" };
    }
    const outcome = await this.#komodo.outcome(sent.updateId);
    if (outcome === "succeeded") return { kind: "done", detail: `Komodo update ${sent.updateId}` };
    return outcome === "failed"
      ? { kind: "failed", detail: `Komodo update ${sent.updateId} failed` }
      : { kind: "waiting", detail: `Komodo update ${sent.updateId} is still running` };
  }

  async #send(execution: Execution): Promise<Look> {
    if ("stack" in execution && (await this.#komodo.isBusy(execution.stack)))
      return { kind: "waiting", detail: "the stack is busy" };
    const afterTs = (await this.#komodo.history(execution)).at(-1)?.start_ts ?? 0;
    const sent: NonNullable<Rollout["progress"]["sent"]> = { afterTs, misses: 0 };
    this.#rollout.progress.sent = sent;
    this.#checkpoint();
    try {
      sent.updateId = await this.#komodo.execute(execution);
    } catch (error) {
      if (error instanceof UpstreamFailure && error.wasRejected && error.status !== 429)
        return { kind: "failed", detail: error.message };
      throw error;
    }
    // Whatever time it took to get here, what has just been sent is not given up on.
    this.#rollout.progress.waitedMs = 0;
    return { kind: "waiting", detail: "Komodo has only just started" };
  }

  /** The suite must pass, and go on passing in one life of the container: a crash loop passes now and then. */
  async #health(step: "health" | "recheck", target: Target): Promise<Look> {
    const { component, progress, evidence } = this.#rollout;
    const { graceMs, steadyMs } = component.health;
    const { checks, seen } = await runSuite(this.#office, this.#komodo, component, target);
    evidence[step] = checks;
    const container = seen.ok ? seen.value.container : null;
    const life = `${container?.Id}/${container?.RestartCount}`;
    const hasRestarted = progress.steady && progress.steady.life !== life;
    const detail = describeFailures(checks) || (hasRestarted ? "container: keeps restarting" : "");
    if (detail) {
      progress.steady = undefined;
      return { kind: progress.waitedMs >= graceMs ? "failed" : "waiting", detail };
    }
    progress.steady ??= { sinceMs: progress.waitedMs, life };
    return progress.waitedMs - progress.steady.sinceMs >= steadyMs
      ? DONE
      : { kind: "waiting", detail: "it is not steady" };
  }
}
