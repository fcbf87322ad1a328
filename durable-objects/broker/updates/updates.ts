import { reading } from "../../../shared/broker/json-api.ts";
import { Komodo } from "../../../shared/broker/komodo.ts";
import type { Asker, BrokerCall, Operation } from "../../../shared/broker/service.ts";
import type { Component, KomodoSettings } from "../../../shared/broker/settings.ts";
import type { Operations } from "../../../shared/broker/tools.ts";
import { parseImage } from "../../../shared/broker/updates/image.ts";
import { drifted, driftOf, observe, type Pin, pinOf } from "../../../shared/broker/updates/pin.ts";
import { proposalOf, termsOf, type UpdateProposal } from "../../../shared/broker/updates/proposal.ts";
import { begin, isRecovery, type Rollout, type RolloutKind } from "../../../shared/broker/updates/rollout.ts";
import type { UPDATE_TOOLS } from "../../../shared/broker/updates/tools.ts";
import type { Channel } from "../../../shared/broker/updates/versions.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { newId } from "../../../shared/crypto/ids.ts";
import { ok, type Refusal, type Result, refuse } from "../../../shared/errors/result.ts";
import { isEnabled } from "../../../shared/platform/settings.ts";
import { SECOND_MS, within } from "../../../shared/platform/time.ts";
import type { Office } from "../office.ts";
import { findRelease } from "./release-search.ts";
import { NO_PROPOSAL, type Rollouts } from "./rollouts.ts";
import { runRollout } from "./runner.ts";
import { suiteName } from "./suite.ts";

const CONFIRM_PIN_MS = 5 * SECOND_MS;

/** An approved call that gets this waits for the lock, until its approval expires. */
const LOCKED = refuse(
  "connector_unavailable",
  "locked",
  "Another deployment is running. Try again when it has ended.",
);
const CHANGED = refuse(
  "conflict",
  "facts_changed",
  "What was approved no longer holds. Nothing was deployed.",
);

/** Turns requests into rollouts, and starts the approved ones. */
export class Updates {
  readonly #office: Office;
  readonly #rollouts: Rollouts;

  readonly operations: Operations<typeof UPDATE_TOOLS> = {
    "update.check": { run: ({ component, channel }, call) => this.#check(component, channel, call) },
    "update.apply": this.launching(({ proposal_id }) => this.#proposed(proposal_id)),
    "update.status": { run: ({ proposal_id }) => this.status(proposal_id) },
    "update.recover": this.launching(({ component, action }, asker) =>
      this.inPlace(action, component, asker),
    ),
  };

  constructor(office: Office, rollouts: Rollouts) {
    this.#office = office;
    this.#rollouts = rollouts;
    const { komodo } = office.settings;
    if (komodo && isEnabled(office.settings, "updates"))
      office.outbox.handle("rollout", ({ key }) => runRollout(office, rollouts, komodo, key));
  }

  /** The manifest has Komodo wherever it has a component. */
  get komodo(): Komodo {
    return new Komodo((this.#office.settings.komodo as KomodoSettings).upstream, this.#office.env);
  }

  component(name: string): Result<Component> {
    const { components } = this.#office.settings;
    const found = components.find((component) => component.name === name.trim().toLowerCase());
    const known = components.map((component) => component.name).join(", ") || "none";
    return found
      ? ok(found)
      : refuse("validation_failed", "unknown_component", `There is no such component. There are: ${known}.`);
  }

  status(id: string): Result<UpdateProposal> {
    const rollout = this.#rollouts.find(id);
    return rollout ? ok(proposalOf(rollout)) : NO_PROPOSAL;
  }

  /** The moved pins, but for those that somebody has since moved again in Komodo. Its silence changes nothing. */
  async standingPins(): Promise<Record<string, string>> {
    const holds = async (component: Component, pin: string): Promise<boolean> => {
      const found = await within(
        CONFIRM_PIN_MS,
        reading(async () => pinOf(component, await this.komodo.stack(component.stack))),
      );
      return !found?.ok || pin.endsWith(`@${parseImage(found.value.image)?.digest}`);
    };
    const moved = this.#rollouts.movedPins();
    const standing = this.#office.settings.components.map(async (component) => {
      const pin = moved[component.pin];
      return pin && (await holds(component, pin)) ? [[component.pin, pin]] : [];
    });
    return Object.fromEntries((await Promise.all(standing)).flat());
  }

  /** A tool that starts a rollout. `admit` has the last word, in the transaction that starts it. */
  launching<Input>(
    draft: (input: Input, asker: Asker) => Promise<Result<Rollout>>,
    admit: (input: Input, rollout: Rollout) => Result<unknown> = () => ok(null),
  ): Operation<Input> {
    return {
      prepare: async (input, asker) => {
        const rollout = await draft(input, asker);
        return rollout.ok ? (this.#obstacle(rollout.value) ?? ok(termsOf(rollout.value))) : rollout;
      },
      run: async (input, call) => {
        const drafted = this.#rollouts.startedBy(call.callId) ? CHANGED : await draft(input, call);
        return this.#office.transact(() => {
          const started = this.#rollouts.startedBy(call.callId);
          if (started) return ok(proposalOf(started));
          return drafted.ok ? this.#start(drafted.value, call, () => admit(input, drafted.value)) : drafted;
        });
      },
    };
  }

  /** A rollout that keeps the image: a recovery or, with `merged`, another commit. */
  async inPlace(
    kind: Exclude<RolloutKind, "update">,
    name: string,
    asker: Asker,
    merged?: { commit: string; source: string },
  ): Promise<Result<Rollout>> {
    const component = this.component(name);
    if (!component.ok) return component;
    const pin = await this.#standing(component.value, { mayBeDown: kind === "redeploy" });
    if (!pin.ok) return pin;
    if (kind !== "restart" && !parseImage(pin.value.image)?.digest)
      return drifted(component.value, "is pinned by a tag, which may have moved. Add the digest to its pin");
    const to = { ...pin.value, commit: merged?.commit ?? pin.value.commit };
    const change = {
      kind,
      observed: pin.value,
      from: pin.value,
      to,
      source: merged?.source ?? "recovery",
      notes: "",
    };
    return ok(this.#draft(component.value, change, asker));
  }

  async #check(name: string, channel: Channel, asker: Asker): Promise<Result<object>> {
    const component = this.component(name);
    if (!component.ok) return component;
    const source = component.value.releases;
    if (!source?.channels.includes(channel))
      return refuse(
        "policy_denied",
        "channel_not_allowed",
        `The manifest gives ${component.value.name} no ${channel} releases.`,
      );
    const pin = await this.#standing(component.value);
    if (!pin.ok) return pin;
    const found = await findRelease(this.#office, component.value, source, pin.value, channel);
    if (!found.ok) return found;
    const { version, change } = found.value;
    if (!change)
      return ok({ component: component.value.name, channel, current_version: version, state: "up-to-date" });

    const origin = {
      kind: "update",
      observed: pin.value,
      source: `${source.forge}:${source.repository}`,
    } as const;
    const request = {
      schema: "pantheon.update-request.v1",
      request_id: asker.cause.request_id,
      component: component.value.name,
      intent: "check-and-propose",
      channel,
      current_version: version,
      requested_by: this.#office.settings.owner.id,
    } as const;
    const rollout = { ...this.#draft(component.value, { ...change, ...origin }, asker), request };
    return this.#office.transact(() => ok(this.#store(rollout)));
  }

  /** Checking again gives the same proposal. A different one replaces the channel's last. */
  #store(rollout: Rollout): UpdateProposal {
    const identityOf = (one: Rollout): string => hashJson([termsOf(one).facts, one.observed]);
    const awaiting = this.#rollouts.awaiting(rollout.component.name);
    const same = awaiting.find((earlier) => identityOf(earlier) === identityOf(rollout));
    if (same) return proposalOf(same);
    this.#supersede(awaiting.filter(({ request }) => request?.channel === rollout.request?.channel));
    return this.#rollouts.save(rollout);
  }

  #supersede(rollouts: Rollout[]): void {
    for (const rollout of rollouts)
      this.#rollouts.save({ ...rollout, state: "superseded", changedAtMs: Date.now() });
  }

  async #proposed(id: string): Promise<Result<Rollout>> {
    const rollout = this.#rollouts.find(id);
    if (!rollout) return NO_PROPOSAL;
    const obstacle = this.#obstacle(rollout);
    if (obstacle) return obstacle;
    const component = this.component(rollout.component.name);
    const isCurrent =
      component.ok &&
      hashJson(component.value) === hashJson(rollout.component) &&
      suiteName(this.#office, component.value) === rollout.healthSuite;
    if (!isCurrent) return drifted(rollout.component, "has been set up differently since this was proposed");
    const pin = await this.#standing(rollout.component, { expected: rollout.observed });
    return pin.ok ? ok(rollout) : pin;
  }

  /** The component's pin, if that is what really runs. */
  async #standing(component: Component, options?: Parameters<typeof driftOf>[2]): Promise<Result<Pin>> {
    if (this.#rollouts.running()?.component.name === component.name) return LOCKED;
    const seen = await observe(this.komodo, component);
    return seen.ok ? (driftOf(component, seen.value, options) ?? ok(seen.value.pin)) : seen;
  }

  #obstacle(rollout: Rollout): Refusal | undefined {
    const { name, recovery } = rollout.component;
    const { state } = this.#rollouts.find(rollout.id) ?? rollout;
    if (state !== "awaiting-approval")
      return refuse(
        "conflict",
        "proposal_closed",
        `This proposal is ${state}. update.check makes a new one.`,
      );
    if (this.#rollouts.halted(name))
      return refuse(
        "conflict",
        "halted",
        `A rollout of ${name} has stopped, and waits for the owner. Nothing ran.`,
      );
    const { count, perMs } = recovery.budget;
    if (isRecovery(rollout) && this.#rollouts.recoveriesSince(name, Date.now() - perMs) >= count)
      return refuse(
        "rate_limited",
        "retry_budget",
        `${name}'s retry budget is spent. Nothing ran. Tell the owner.`,
      );
    return this.#rollouts.running() ? LOCKED : undefined;
  }

  #start(
    rollout: Rollout,
    { callId, cause, facts, workload }: BrokerCall,
    admit: () => Result<unknown>,
  ): Result<UpdateProposal> {
    if (hashJson(termsOf(rollout).facts) !== hashJson(facts)) return CHANGED;
    const admitted = this.#obstacle(rollout) ?? admit();
    if (!admitted.ok) return admitted;
    const proposal = this.#rollouts.save(begin({ ...rollout, workload }, callId, cause, Date.now()));
    if (!isRecovery(rollout)) this.#supersede(this.#rollouts.awaiting(rollout.component.name));
    this.#office.outbox.add("rollout", rollout.id, Date.now());
    return ok(proposal);
  }

  #draft(
    component: Component,
    change: Pick<Rollout, "kind" | "observed" | "from" | "to" | "source" | "notes">,
    { workload, cause }: Asker,
  ): Rollout {
    return {
      ...change,
      id: newId("upd"),
      component,
      healthSuite: suiteName(this.#office, component),
      workload,
      cause,
      state: "awaiting-approval",
      steps: [],
      progress: { waitedMs: 0 },
      log: [],
      evidence: {},
      createdAtMs: Date.now(),
      changedAtMs: Date.now(),
    };
  }
}
