import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import { Monitors } from "../../durable-objects/monitors/monitors.ts";
import { type Result, refuse } from "../../shared/errors/result.ts";
import type { CaptureBacklogService } from "../../shared/monitors/backlog.ts";
import { describeFailure } from "../../shared/monitors/failure.ts";
import type {
  CaptureDetail,
  CapturesService,
  EventsAnswer,
  MonitorDeskService,
  MonitorDetail,
  MonitorsOverview,
  ReadAnswer,
  ReadRequest,
  RunAnswer,
  RunRequest,
} from "../../shared/monitors/service.ts";
import type { Caller, Envelope } from "../../shared/platform/envelope.ts";
import type { Bindings } from "../../shared/platform/settings.ts";

export { default } from "../../shared/platform/rpc-only.ts";
export { Monitors };

interface Env extends Bindings {
  MONITORS: DurableObjectNamespace<Monitors>;
}

function monitorsOf(env: Env): DurableObjectStub<Monitors> {
  return env.MONITORS.getByName(MAIN);
}

export class Captures extends WorkerEntrypoint<Env, Caller> implements CapturesService {
  async run({ payload, request_id, task_id }: Envelope<RunRequest>): Promise<Result<RunAnswer>> {
    const asker = { request_id, task_id, workload_id: this.ctx.props.workload };
    const answer = await monitorsOf(this.env).run(payload, asker);
    // Built anew, to leave behind a redirect's destination.
    return answer.ok ? answer : refuse(answer.code, answer.reason, answer.message);
  }

  events({ payload }: Envelope<{ after?: string }>): Promise<Result<EventsAnswer>> {
    return monitorsOf(this.env).events(this.ctx.props.workload, payload.after);
  }

  read({ payload }: Envelope<ReadRequest>): Promise<Result<ReadAnswer>> {
    return monitorsOf(this.env).read(this.ctx.props.workload, payload);
  }

  backlog(): ReturnType<CaptureBacklogService["backlog"]> {
    return monitorsOf(this.env).backlog(this.ctx.props.workload);
  }
}

export class MonitorDesk extends WorkerEntrypoint<Env> implements MonitorDeskService {
  overview(): Promise<MonitorsOverview> {
    return monitorsOf(this.env).overview();
  }

  monitor({ payload }: Envelope<string>): Promise<Result<MonitorDetail>> {
    return monitorsOf(this.env).monitor(payload);
  }

  async run({ payload, request_id, task_id }: Envelope<RunRequest>): Promise<Result<RunAnswer>> {
    const answer = await monitorsOf(this.env).run(payload, { request_id, task_id });
    return answer.ok ? answer : refuse(answer.code, answer.reason, describeFailure(answer));
  }

  capture({ payload }: Envelope<{ capture_id: string; offset: number }>): Promise<Result<CaptureDetail>> {
    return monitorsOf(this.env).capture(payload.capture_id, payload.offset);
  }

  raw({ payload }: Envelope<string>): Promise<Result<Uint8Array>> {
    return monitorsOf(this.env).raw(payload);
  }
}

export const Steward = stewardOf(() => [{ binding: "MONITORS", name: MAIN }]);
