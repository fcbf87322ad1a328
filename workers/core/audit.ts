import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type {
  AuditIntakeService,
  AuditPage,
  AuditReaderService,
  Shipment,
} from "../../shared/audit/service.ts";
import { type Result, refuse } from "../../shared/errors/result.ts";
import type { Caller, Envelope } from "../../shared/platform/envelope.ts";
import type { Env } from "./env.ts";

export { AuditArchive } from "../../durable-objects/audit-archive/audit-archive.ts";

export class AuditIntake extends WorkerEntrypoint<Env, Caller> implements AuditIntakeService {
  async append({ payload }: Envelope<Shipment>): Promise<Result<number>> {
    if (!payload.stream.startsWith(`${this.ctx.props.worker}/`)) {
      return refuse("policy_denied", "foreign_stream", "A Worker appends only to its own streams.");
    }
    return this.env.AUDIT_ARCHIVE.getByName(MAIN).append(payload);
  }
}

export class AuditReader
  extends WorkerEntrypoint<Env>
  implements Pick<AuditReaderService, "page" | "mentioning">
{
  page({ payload }: Envelope<{ after: number }>): Promise<AuditPage> {
    return this.env.AUDIT_ARCHIVE.getByName(MAIN).page(payload.after);
  }

  mentioning({ payload }: Envelope<string[]>): Promise<string[]> {
    return this.env.AUDIT_ARCHIVE.getByName(MAIN).mentioning(payload);
  }
}
