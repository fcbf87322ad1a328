import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { Approval } from "../../shared/calls/approval.ts";
import type { AnnouncementsService } from "../../shared/calls/service.ts";
import type {
  ChannelRecordsService,
  Notice,
  NoticeRecord,
  OwnerMessagesService,
  WorkloadMessagesService,
} from "../../shared/channels/owner-messages.ts";
import type { TurnRecord } from "../../shared/channels/service.ts";
import type { Result } from "../../shared/errors/result.ts";
import type { Caller, Envelope } from "../../shared/platform/envelope.ts";
import type { Env } from "./env.ts";

export { Notifier } from "../../durable-objects/notifier/notifier.ts";

export class OwnerMessages extends WorkerEntrypoint<Env, Caller> implements OwnerMessagesService {
  notify({ payload }: Envelope<Notice>): Promise<void> {
    return this.env.NOTIFIER.getByName(MAIN).notify(this.ctx.props.worker, payload);
  }
}

export class WorkloadMessages extends WorkerEntrypoint<Env, Caller> implements WorkloadMessagesService {
  send({ payload }: Envelope<Notice>): Promise<Result> {
    return this.env.NOTIFIER.getByName(MAIN).passOn(this.ctx.props.workload, payload);
  }
}

export class Announcements extends WorkerEntrypoint<Env, Caller> implements AnnouncementsService {
  async announce({ payload }: Envelope<Approval>): Promise<void> {
    const approval = { ...payload, workload_id: this.ctx.props.workload };
    await this.env.NOTIFIER.getByName(MAIN).announce(approval);
    await this.env.CONVERSATION.getByName(MAIN).follow(approval);
  }
}

export class ChannelRecords extends WorkerEntrypoint<Env> implements ChannelRecordsService {
  notices(): Promise<NoticeRecord[]> {
    return this.env.NOTIFIER.getByName(MAIN).recent();
  }

  turns(): Promise<TurnRecord[]> {
    return this.env.CONVERSATION.getByName(MAIN).recent();
  }
}
