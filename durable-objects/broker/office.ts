import type { BrokerSettings } from "../../shared/broker/settings.ts";
import type { Bindings } from "../../shared/platform/settings.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { AuditStream } from "../base/audit-stream.ts";
import type { Outbox } from "../base/outbox.ts";

/** What the Broker lends to updates and to maintenance. */
export interface Office {
  settings: BrokerSettings;
  env: Bindings;
  sql: SqlStorage;
  memory: Memory;
  outbox: Outbox;
  audit: AuditStream;
  transact<Value>(transaction: () => Value): Value;
  /** Call it inside the transaction that makes the news. */
  tellOwner(key: string, text: string, delayMs?: number): void;
}
