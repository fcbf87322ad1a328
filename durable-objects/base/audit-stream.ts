import { GENESIS, type Head, link } from "../../shared/audit/chain.ts";
import type { AuditEvent } from "../../shared/audit/record.ts";
import type { AuditIntakeService } from "../../shared/audit/service.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { SECOND_MS, timestamp } from "../../shared/platform/time.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { Outbox } from "./outbox.ts";

const SHIP_DELAY_MS = SECOND_MS;
const RECORDS_PER_SHIPMENT = 1000;
const TALLY_DELAY_MS = 5 * SECOND_MS;

interface Parts {
  stream: string;
  ownerPseudonym: string;
  sql: SqlStorage;
  memory: Memory;
  outbox: Outbox;
  intake: AuditIntakeService;
}

/** One object's hash-chained log, and its way to core. */
export class AuditStream {
  readonly #parts: Parts;
  readonly #tallies = new Map<string, AuditEvent & { count: number }>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.outbox.handle("audit-ship", async () =>
      (await this.#ship()) ? { againAtMs: Date.now() } : undefined,
    );
    parts.outbox.handle("audit-tally", () => void this.#writeTallies());
  }

  /** Call it inside the transaction that makes the change. It gives the record's `event_id`. */
  append(event: AuditEvent): string {
    const { stream, ownerPseudonym, sql, outbox } = this.#parts;
    const nowMs = Date.now();
    const eventId = newId("evt");
    const { head, line } = link(this.#head(), {
      schema: "pantheon.audit.v1",
      event_id: eventId,
      occurred_at: timestamp(nowMs),
      owner_id: ownerPseudonym,
      stream,
      ...event,
    });
    sql.exec("INSERT INTO audit VALUES (?, ?, ?)", head.sequence, head.hash, line);
    outbox.add("audit-ship", "", nowMs + SHIP_DELAY_MS);
    return eventId;
  }

  /** For events that a stranger can cause at will: equal ones become one record with a `count`. */
  tally(event: AuditEvent, count = 1): void {
    const key = JSON.stringify(event);
    this.#tallies.set(key, { ...event, count: (this.#tallies.get(key)?.count ?? 0) + count });
    this.#parts.outbox.add("audit-tally", "", Date.now() + TALLY_DELAY_MS);
  }

  /** Returns once core holds every record written so far. */
  async flush(): Promise<void> {
    this.#writeTallies();
    const { sequence } = this.#head();
    while (this.#shipped() < sequence) await this.#ship();
  }

  #head(): Head {
    const newest = "SELECT sequence, hash FROM audit ORDER BY sequence DESC LIMIT 1";
    return this.#parts.sql.exec<{ sequence: number; hash: string }>(newest).toArray()[0] ?? GENESIS;
  }

  #shipped(): number {
    return this.#parts.memory.get<number>("audit-shipped") ?? 0;
  }

  #writeTallies(): void {
    for (const event of this.#tallies.values()) this.append(event);
    this.#tallies.clear();
  }

  /** Ships one batch, and says whether more may be waiting. */
  async #ship(): Promise<boolean> {
    const { stream, sql, memory, intake } = this.#parts;
    const shipped = this.#shipped();
    const lines = sql
      .exec<{ line: string }>(
        "SELECT line FROM audit WHERE sequence > ? ORDER BY sequence LIMIT ?",
        shipped,
        RECORDS_PER_SHIPMENT,
      )
      .toArray()
      .map(({ line }) => line);
    if (lines.length === 0) return false;
    const held = await intake.append(envelope({ stream, firstSequence: shipped + 1, lines }));
    if (!held.ok) throw new Error(held.message);
    memory.set("audit-shipped", held.value);
    return lines.length === RECORDS_PER_SHIPMENT;
  }
}
