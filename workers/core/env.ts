import type { AuditArchive } from "../../durable-objects/audit-archive/audit-archive.ts";
import type { ObjectEnv } from "../../durable-objects/base/pantheon-object.ts";
import type { Conversation } from "../../durable-objects/conversation/conversation.ts";
import type { Logins } from "../../durable-objects/logins/logins.ts";
import type { Notifier } from "../../durable-objects/notifier/notifier.ts";

export interface Env extends ObjectEnv {
  AUDIT_ARCHIVE: DurableObjectNamespace<AuditArchive>;
  CONVERSATION: DurableObjectNamespace<Conversation>;
  LOGINS: DurableObjectNamespace<Logins>;
  NOTIFIER: DurableObjectNamespace<Notifier>;
}
