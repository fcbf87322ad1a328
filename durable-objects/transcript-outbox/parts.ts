import type { HermesReaderService } from "../../shared/transcripts/service.ts";
import type { TranscriptSettings } from "../../shared/transcripts/settings.ts";
import type { AuditStream } from "../base/audit-stream.ts";
import type { SqlMemory } from "../base/memory.ts";
import type { Outbox } from "../base/outbox.ts";
import type { ObjectEnv } from "../base/pantheon-object.ts";

export interface OutboxEnv extends ObjectEnv {
  BUCKET: R2Bucket;
  HERMES: HermesReaderService;
}

/** What the object lends to the classes that do its work. */
export interface Parts {
  storage: DurableObjectStorage;
  env: OutboxEnv;
  settings: TranscriptSettings;
  memory: SqlMemory;
  outbox: Outbox;
  audit: AuditStream;
}
