import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { Schedules } from "../../durable-objects/schedules/schedules.ts";
import type { Result } from "../../shared/errors/result.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import type { Run } from "../../shared/transcripts/schedule.ts";
import type { ScheduleDeskService } from "../../shared/transcripts/service.ts";
import type { RunKind } from "../../shared/transcripts/settings.ts";

interface Env {
  SCHEDULES: DurableObjectNamespace<Schedules>;
}

export class ScheduleDesk extends WorkerEntrypoint<Env> implements ScheduleDeskService {
  runs(): Promise<Run[]> {
    return this.env.SCHEDULES.getByName(MAIN).runs();
  }

  runNow({ payload }: Envelope<RunKind>): Promise<Result<Run>> {
    return this.env.SCHEDULES.getByName(MAIN).runNow(payload);
  }
}
