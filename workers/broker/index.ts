import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import { Broker, type BrokerEnv } from "../../durable-objects/broker/broker.ts";
import type { MaintenanceSession } from "../../shared/broker/maintenance/session.ts";
import type {
  Asker,
  BrokerDeskService,
  BrokerToolsService,
  ProposalDetail,
  SessionDetail,
  ToolDispatch,
  ToolRequest,
  UpdatesOverview,
} from "../../shared/broker/service.ts";
import type { UpdateProposal } from "../../shared/broker/updates/proposal.ts";
import type { Result } from "../../shared/errors/result.ts";
import type { Caller, Cause, Envelope } from "../../shared/platform/envelope.ts";
import type { Prepared } from "../../shared/tools/connector.ts";

export { default } from "../../shared/platform/rpc-only.ts";
export { Probes } from "./probes.ts";
export { Broker };

interface Env extends BrokerEnv {
  BROKER: DurableObjectNamespace;
}

/** Typed as the class: the runtime's stub types cannot follow a recursive `Json`. */
function brokerOf(env: Env): Broker {
  return env.BROKER.getByName(MAIN) as unknown as Broker;
}

export class BrokerTools extends WorkerEntrypoint<Env, Caller> implements BrokerToolsService {
  prepare(request: Envelope<ToolRequest>): Promise<Result<Prepared>> {
    return brokerOf(this.env).prepare(request.payload, this.#asker(request));
  }

  run(request: Envelope<ToolDispatch>): Promise<Result<object>> {
    return brokerOf(this.env).run(request.payload, this.#asker(request));
  }

  #asker({ request_id, task_id, purpose }: Cause): Asker {
    return { workload: this.ctx.props.workload, cause: { request_id, task_id, purpose } };
  }
}

export class BrokerDesk extends WorkerEntrypoint<Env> implements BrokerDeskService {
  async updates(): Promise<UpdatesOverview> {
    return brokerOf(this.env).updates();
  }

  standingPins(): Promise<Record<string, string>> {
    return brokerOf(this.env).standingPins();
  }

  async proposal({ payload }: Envelope<string>): Promise<Result<ProposalDetail>> {
    return brokerOf(this.env).proposal(payload);
  }

  async acknowledge({ payload }: Envelope<string>): Promise<Result<UpdateProposal>> {
    return brokerOf(this.env).acknowledge(payload);
  }

  async sessions(): Promise<MaintenanceSession[]> {
    return brokerOf(this.env).sessions();
  }

  async session({ payload }: Envelope<string>): Promise<Result<SessionDetail>> {
    return brokerOf(this.env).session(payload);
  }

  async revoke({ payload }: Envelope<string>): Promise<Result<MaintenanceSession>> {
    return brokerOf(this.env).revoke(payload);
  }
}

export const Steward = stewardOf(() => [{ binding: "BROKER", name: MAIN }]);
