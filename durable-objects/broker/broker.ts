import { BROKER_MIGRATIONS } from "../../migrations/broker/index.ts";
import { reading } from "../../shared/broker/json-api.ts";
import type { MaintenanceSession } from "../../shared/broker/maintenance/session.ts";
import type {
  Asker,
  Operation,
  ProposalDetail,
  SessionDetail,
  ToolDispatch,
  ToolRequest,
  UpdatesOverview,
} from "../../shared/broker/service.ts";
import type { BrokerSettings } from "../../shared/broker/settings.ts";
import { brokerTools } from "../../shared/broker/tools.ts";
import type { UpdateProposal } from "../../shared/broker/updates/proposal.ts";
import type { OwnerMessagesService } from "../../shared/channels/owner-messages.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { validate } from "../../shared/errors/validate.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { DAY_MS } from "../../shared/platform/time.ts";
import type { Prepared } from "../../shared/tools/connector.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";
import { maintenanceOperations } from "./maintenance/operations.ts";
import { Sessions } from "./maintenance/sessions.ts";
import type { Office } from "./office.ts";
import { Rollouts } from "./updates/rollouts.ts";
import { Updates } from "./updates/updates.ts";

const NOT_OFFERED = refuse(
  "policy_denied",
  "capability_off",
  "The broker does not offer this now. Nothing ran.",
);

export interface BrokerEnv extends ObjectEnv {
  OWNER: OwnerMessagesService;
}

/** Proposals, the one running rollout, and maintenance sessions. */
export class Broker extends PantheonObject<BrokerSettings, BrokerEnv> {
  readonly #rollouts: Rollouts;
  readonly #updates: Updates;
  readonly #sessions: Sessions;
  readonly #operations: Record<string, Operation<unknown>>;

  constructor(ctx: DurableObjectState, env: BrokerEnv) {
    super(ctx, env, "broker", BROKER_MIGRATIONS);
    const { settings, sql, memory, outbox, audit } = this;
    const office: Office = {
      settings,
      env,
      sql,
      memory,
      outbox,
      audit,
      transact: (transaction) => ctx.storage.transactionSync(transaction),
      tellOwner: (key, text, delayMs = 0) => outbox.add("notice", key, Date.now() + delayMs, text),
    };
    this.#rollouts = new Rollouts(office);
    this.#sessions = new Sessions(office);
    this.#updates = new Updates(office, this.#rollouts);
    this.#operations = {
      ...this.#updates.operations,
      ...maintenanceOperations(office, this.#sessions, this.#updates),
    };

    this.holdsWork = () => this.#rollouts.recent().length > 0 || this.#sessions.recent().length > 0;
    this.afterRestore = () => {
      this.#rollouts.afterRestore();
      this.#sessions.afterRestore();
    };
    if (!isEnabled(settings, "updates") && !isEnabled(settings, "maintenance")) return;
    outbox.handle<string>("notice", async ({ key, payload: text }) => {
      await env.OWNER.notify(envelope({ key, text }));
      return undefined;
    });
    outbox.handle("prune", () => {
      const beforeMs = Date.now() - settings.retention.arguments;
      office.transact(() => {
        this.#rollouts.prune(beforeMs);
        this.#sessions.prune(beforeMs);
      });
      return { againAtMs: Date.now() + DAY_MS };
    });
    outbox.add("prune", "", Date.now());
  }

  prepare(request: ToolRequest, asker: Asker): Promise<Result<Prepared>> {
    return this.#with(
      request,
      (operation, input) => operation.prepare?.(input, asker) ?? ok({ facts: null }),
    );
  }

  run({ callId, facts, ...request }: ToolDispatch, asker: Asker): Promise<Result<object>> {
    return this.#with(request, (operation, input) => operation.run(input, { ...asker, callId, facts }));
  }

  updates(): UpdatesOverview {
    return { proposals: this.#rollouts.recent(), moved_pins: this.#rollouts.movedPins() };
  }

  standingPins(): Promise<Record<string, string>> {
    return this.#updates.standingPins();
  }

  proposal(id: string): Result<ProposalDetail> {
    return this.#rollouts.detail(id);
  }

  acknowledge(id: string): Result<UpdateProposal> {
    return this.ctx.storage.transactionSync(() => this.#rollouts.acknowledge(id));
  }

  sessions(): MaintenanceSession[] {
    return this.#sessions.recent();
  }

  session(id: string): Result<SessionDetail> {
    const session = this.#sessions.find(id);
    return session.ok ? ok({ session: session.value, changes: this.#sessions.changes(id) }) : session;
  }

  revoke(id: string): Result<MaintenanceSession> {
    return this.#sessions.revoke(id);
  }

  /** An operation that writes upstream deals with its own failures, so any that arrives here came from a read. */
  async #with<Value>(
    { tool, input }: ToolRequest,
    use: (operation: Operation<unknown>, input: unknown) => Result<Value> | Promise<Result<Value>>,
  ): Promise<Result<Value>> {
    const definition = brokerTools.find(({ name }) => name === tool);
    const operation = this.#operations[tool];
    if (!definition || !operation || !isEnabled(this.settings, definition.capability)) return NOT_OFFERED;
    const valid = validate(definition.input, input);
    return valid.ok ? reading(() => use(operation, valid.value)) : valid;
  }
}
