import type { OwnerMessagesService } from "../../shared/channels/owner-messages.ts";
import type { CapturesSettings } from "../../shared/monitors/monitor.ts";
import type { CaptureWebhookService } from "../../shared/monitors/service.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { AuditStream } from "../base/audit-stream.ts";
import type { Outbox } from "../base/outbox.ts";
import type { ObjectEnv } from "../base/pantheon-object.ts";

export interface MonitorsEnv extends ObjectEnv {
  BUCKET: R2Bucket;
  OWNER: OwnerMessagesService;
  WEBHOOK: CaptureWebhookService;
}

/** What the object lends to each of its helpers. */
export interface Parts {
  settings: CapturesSettings;
  env: MonitorsEnv;
  sql: SqlStorage;
  memory: Memory;
  outbox: Outbox;
  audit: AuditStream;
  atomically<Value>(change: () => Value): Value;
}
