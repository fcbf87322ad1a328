import type { Forge } from "../../../shared/broker/forges/forge.ts";
import { openForge } from "../../../shared/broker/forges/open.ts";
import { reading, UpstreamFailure } from "../../../shared/broker/json-api.ts";
import {
  type Action,
  end,
  endIfSpent,
  type MaintenanceSession,
  notActive,
  outOfScope,
  spend,
} from "../../../shared/broker/maintenance/session.ts";
import type { Asker, BrokerCall } from "../../../shared/broker/service.ts";
import type { Repository } from "../../../shared/broker/settings.ts";
import { hashJson } from "../../../shared/crypto/hash.ts";
import { ok, type Result, refuse } from "../../../shared/errors/result.ts";
import type { Office } from "../office.ts";
import type { Change, Sessions } from "./sessions.ts";

const UNKNOWN = refuse("outcome_unknown", "forge_silent", "The forge did not say whether this was done.");

/** A session, with what its names stand for. */
export interface Site {
  session: MaintenanceSession;
  repository: Repository;
  forge: Forge;
  branch: string;
  /** What the branch has changed so far. */
  changes(): Change[];
}

/** What a write has brought about. */
export interface Effect {
  answer: object;
  session: Partial<MaintenanceSession>;
  changes?: Change[];
  /** Set if somebody else wrote in the same instant, so that the result is not what was asked for. */
  race?: string;
}

/** A write's plan only reads. It finds the effect of an earlier attempt, or gives the function that sends. */
export type WritePlan = Result<Effect | (() => Promise<Effect>)>;

/** A merge is no action of the scope: its own approval is its authority. */
type Authority = Action | "merge";

/** Every use of a session passes through here, to be checked, counted and done once. */
export class Workbench {
  readonly #office: Office;
  readonly #sessions: Sessions;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(office: Office, sessions: Sessions) {
    this.#office = office;
    this.#sessions = sessions;
  }

  /** For a merge or a deployment, which may come after the scope has run out, but not after a revocation. */
  landingSite(id: string, asker: Asker): Result<Site> {
    const site = this.#site(id, asker);
    if (!site.ok) return site;
    const { session } = site.value;
    return session.state === "active" || session.state === "completed" ? site : notActive(session);
  }

  async read(
    id: string,
    asker: Asker,
    action: Action | undefined,
    work: (site: Site) => Promise<Result<object>>,
  ): Promise<Result<object>> {
    const site = this.#enter(id, asker, action);
    if (!site.ok) return site;
    const answer = await reading(() => work(site.value));
    // What was read while the owner revoked is not handed over.
    const latest = this.#leave(id, asker);
    return latest?.state === "revoked" ? notActive(latest) : answer;
  }

  /** Writes take turns, so that a repeat finds the answer of the attempt that is still under way. */
  write(
    id: string,
    call: BrokerCall,
    authority: Authority,
    plan: (site: Site, isRetry: boolean) => Promise<WritePlan>,
  ): Promise<Result<object>> {
    const turn = this.#lastWrite.then(async () => {
      const earlier = this.#sessions.answerTo(call.callId);
      if (earlier) return ok(earlier);
      const isRetry = earlier === null;
      const site = isRetry ? this.#site(id, call) : this.#begin(id, call, authority);
      // A refusal promises that nothing happened, which only the forge could confirm.
      if (!site.ok) return isRetry ? UNKNOWN : site;
      const planned = await reading(() => plan(site.value, isRetry));
      const effect = planned.ok ? await this.#carryOut(planned.value, id, call, authority, isRetry) : planned;
      if (effect.ok) this.#record(id, call, authority, effect.value);
      this.#leave(id, call);
      return effect.ok ? ok(effect.value.answer) : effect;
    });
    this.#lastWrite = turn.catch(() => {});
    return turn;
  }

  #begin(id: string, call: BrokerCall, authority: Authority): Result<Site> {
    return this.#office.transact(() => {
      const site = authority === "merge" ? this.landingSite(id, call) : this.#enter(id, call, authority);
      if (site.ok) this.#sessions.saveCall(call.callId, id, null);
      return site;
    });
  }

  async #carryOut(
    planned: Effect | (() => Promise<Effect>),
    id: string,
    asker: Asker,
    authority: Authority,
    isRetry: boolean,
  ): Promise<Result<Effect>> {
    if (typeof planned !== "function") return ok(planned);
    // The plan awaited the forge, and the owner may have revoked meanwhile.
    const site = this.landingSite(id, asker);
    if (!site.ok) return site;
    if (authority !== "merge" && site.value.session.state !== "active") return notActive(site.value.session);
    try {
      return ok(await planned());
    } catch (error) {
      if (!(error instanceof UpstreamFailure)) throw error;
      // On a retry, the forge may be objecting to the first attempt, which has only now arrived.
      if (!error.wasRejected || isRetry) return UNKNOWN;
      return refuse("conflict", "forge_refused", `${error.message} Nothing was done.`);
    }
  }

  #record(
    id: string,
    call: BrokerCall,
    reason: Authority,
    { answer, session, changes = [], race }: Effect,
  ): void {
    this.#office.transact(() => {
      const latest = this.#sessions.find(id);
      if (!latest.ok) return;
      const next = { ...latest.value, ...session };
      this.#sessions.saveCall(call.callId, id, answer);
      for (const change of changes) this.#sessions.saveChange(id, change);
      const event = {
        event_type: "maintenance.written",
        status: "success",
        reason,
        result_hash: hashJson(answer),
      };
      this.#sessions.note(next, event, call);
      this.#sessions.save(race ? end(next, "failed", "race") : next, call);
      if (race)
        this.#office.tellOwner(
          call.callId,
          `Maintenance of ${next.scope.repositories[0]} has stopped: ${race}`,
        );
    });
  }

  #enter(id: string, asker: Asker, action: Action | undefined): Result<Site> {
    const site = this.#site(id, asker);
    if (!site.ok) return site;
    const spent = spend(site.value.session, action);
    if (!spent.ok) return spent;
    const session = this.#sessions.save(spent.value, asker);
    return session.state === "active" ? ok({ ...site.value, session }) : notActive(session);
  }

  #leave(id: string, asker: Asker): MaintenanceSession | undefined {
    const latest = this.#sessions.find(id);
    if (!latest.ok) return undefined;
    const session = endIfSpent(latest.value);
    return session === latest.value ? session : this.#sessions.save(session, asker);
  }

  #site(id: string, asker: Asker): Result<Site> {
    const found = this.#sessions.find(id, asker);
    if (!found.ok) return found;
    const session = found.value;
    const { settings, env } = this.#office;
    const [name] = session.scope.repositories;
    const repository = settings.repositories.find((candidate) => candidate.name === name);
    const forge = repository && settings.forges[repository.forge];
    if (!repository || !forge || session.policy_version !== this.#sessions.policyVersion(name))
      return outOfScope(
        "policy_changed",
        `The manifest's entry for ${name} has changed since this session began`,
      );
    return ok({
      session,
      repository,
      forge: openForge(forge, repository.repository, env),
      branch: session.scope.branches[0],
      changes: () => this.#sessions.changes(id),
    });
  }
}
