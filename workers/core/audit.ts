import { WorkerEntrypoint } from "cloudflare:workers";
import { AuditArchive } from "../../durable-objects/audit-archive/audit-archive.ts";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { History, SearchQuery, Summary, Trace } from "../../shared/audit/history.ts";
import type {
  AuditEpochsService,
  AuditIntakeService,
  AuditReaderService,
  Restore,
  Shipment,
} from "../../shared/audit/service.ts";
import type { SignedRecord } from "../../shared/audit/signature.ts";
import { type Result, refuse } from "../../shared/errors/result.ts";
import type { Caller, Envelope } from "../../shared/platform/envelope.ts";
import type { Env } from "./env.ts";

export { AuditArchive };

/** Records have open-ended fields, which the types of an RPC stub cannot carry. */
function archiveOf(env: Env): AuditArchive {
  return env.AUDIT_ARCHIVE.getByName(MAIN) as unknown as AuditArchive;
}

export class AuditIntake extends WorkerEntrypoint<Env, Caller> implements AuditIntakeService {
  async append({ payload }: Envelope<Shipment>): Promise<Result<number>> {
    if (!payload.stream.startsWith(`${this.ctx.props.worker}/`)) {
      return refuse("policy_denied", "foreign_stream", "A Worker appends only to its own streams.");
    }
    return archiveOf(this.env).append(payload);
  }
}

export class AuditReader extends WorkerEntrypoint<Env> implements AuditReaderService {
  async search({ payload }: Envelope<SearchQuery>): Promise<History> {
    return archiveOf(this.env).search(payload);
  }

  async traceOf({ payload }: Envelope<string>): Promise<Trace> {
    return archiveOf(this.env).traceOf(payload);
  }

  async summary({ payload }: Envelope<{ sinceMs: number }>): Promise<Summary> {
    return archiveOf(this.env).summary(payload.sinceMs);
  }

  async export(): Promise<ReadableStream<Uint8Array>> {
    return archiveOf(this.env).export();
  }
}

export class AuditEpochs extends WorkerEntrypoint<Env> implements AuditEpochsService {
  async noteBackup({ payload }: Envelope<string>): Promise<SignedRecord> {
    return archiveOf(this.env).noteBackup(payload);
  }

  async unfinishedRestore(): Promise<Restore | null> {
    return archiveOf(this.env).unfinishedRestore();
  }

  async finishRestore(): Promise<void> {
    return archiveOf(this.env).finishRestore();
  }
}
