import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import type { OutboxEnv } from "../../durable-objects/transcript-outbox/parts.ts";
import type { TranscriptOutbox } from "../../durable-objects/transcript-outbox/transcript-outbox.ts";
import type { Result } from "../../shared/errors/result.ts";
import type { Caller, Envelope } from "../../shared/platform/envelope.ts";
import type { Checkpoint, CommitRequest, LeaseRequest } from "../../shared/transcripts/handoff.ts";
import type {
  Backlog,
  DropRequest,
  ExporterService,
  HandoffService,
  LeaseAnswer,
  PassReport,
  TranscriptDeskService,
  TranscriptStatus,
} from "../../shared/transcripts/service.ts";

export { TranscriptOutbox } from "../../durable-objects/transcript-outbox/transcript-outbox.ts";
export { default } from "../../shared/platform/rpc-only.ts";

interface Env extends OutboxEnv {
  OUTBOX: DurableObjectNamespace<TranscriptOutbox>;
}

function outboxOf(env: Env): DurableObjectStub<TranscriptOutbox> {
  return env.OUTBOX.getByName(MAIN);
}

export class Handoff extends WorkerEntrypoint<Env, Caller> implements HandoffService {
  ping(): Promise<Result> {
    return outboxOf(this.env).ping();
  }

  lease(request: Envelope<LeaseRequest>): Promise<Result<LeaseAnswer>> {
    return outboxOf(this.env).lease(this.ctx.props.workload, request);
  }

  read({ payload }: Envelope<string>): Promise<Result<string>> {
    return outboxOf(this.env).read(payload);
  }

  commit(request: Envelope<CommitRequest>): Promise<Result<Checkpoint>> {
    return outboxOf(this.env).commit(this.ctx.props.workload, request);
  }
}

export class Exporter extends WorkerEntrypoint<Env> implements ExporterService {
  export(): Promise<Result<PassReport>> {
    return outboxOf(this.env).export();
  }

  backlog(): Promise<Backlog> {
    return outboxOf(this.env).backlog();
  }
}

export class TranscriptDesk extends WorkerEntrypoint<Env> implements TranscriptDeskService {
  export({ payload }: Envelope<{ canary?: string }>): Promise<Result<PassReport>> {
    return outboxOf(this.env).export(payload.canary);
  }

  status(): Promise<TranscriptStatus> {
    return outboxOf(this.env).status();
  }

  deferredCount(): Promise<number> {
    return outboxOf(this.env).deferredCount();
  }

  drop({ payload }: Envelope<DropRequest>): Promise<Result<DropRequest>> {
    return outboxOf(this.env).drop(payload);
  }
}

export const Steward = stewardOf(() => [{ binding: "OUTBOX", name: MAIN }]);
