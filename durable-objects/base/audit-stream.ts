import { GENESIS, type Head, link } from "../../shared/audit/chain.ts";
import { type AuditEvent, type AuditRecord, recordFields } from "../../shared/audit/record.ts";
import { type AuditIntakeService, BROKEN, RESTORING } from "../../shared/audit/service.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { JobResult, Outbox } from "./outbox.ts";

const SHIP_DELAY_MS = SECOND_MS;
const RECORDS_PER_SHIPMENT = 1000;
/** At three bytes to a character, a shipment still fits one row of the archive. */
const CHARACTERS_PER_SHIPMENT = 600_000;
const TALLY_DELAY_MS = 5 * SECOND_MS;

interface Parts {
  /** The stream's name, less its epoch. */
  name: string;
  ownerPseudonym: string;
  retentionMs: number;
  sql: SqlStorage;
  memory: Memory;
  outbox: Outbox;
  intake: AuditIntakeService;
}

export function streamName(name: string, epoch: string | undefined): string {
  return epoch ? `${name}@${epoch}` : name;
}

/** One object's hash-chained log. It keeps the records that core does not hold yet, and the last thousand. */
export class AuditStream {
  readonly #parts: Parts;
  readonly #tallies = new Map<string, AuditEvent & { count: number }>();
  #stream: string;
  #isShipmentDue = false;
  #shipping: Promise<JobResult> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#stream = streamName(parts.name, parts.memory.get<string>("audit-epoch"));
    parts.outbox.handle("audit-ship", async () => {
      this.#isShipmentDue = false;
      await this.#shipping;
      return this.#shipInTurn();
    });
    parts.outbox.handle("audit-tally", () => void this.#writeTallies());
    parts.outbox.handle("audit-trim", () => void this.#trim(this.#shipped()));
  }

  /** Call it inside the transaction that makes the change. It gives the record's `event_id`. */
  append(event: AuditEvent): string {
    const fields = recordFields(this.#stream, this.#parts.ownerPseudonym, event);
    this.#write(fields);
    return fields.event_id;
  }

  /** For events that a stranger can cause at will: equal ones become one record with a `count`. */
  tally(event: AuditEvent, count = 1): void {
    const key = JSON.stringify(event);
    this.#tallies.set(key, { ...event, count: (this.#tallies.get(key)?.count ?? 0) + count });
    this.#parts.outbox.add("audit-tally", "", Date.now() + TALLY_DELAY_MS);
  }

  /** Returns once core holds every record written so far. During a restore, the records wait. */
  async flush(): Promise<void> {
    this.#writeTallies();
    const [stream, { sequence }] = [this.#stream, this.#head()];
    while (stream === this.#stream && this.#shipped() < sequence) {
      if ((await this.#shipInTurn()) === "retry") return;
    }
    if (stream !== this.#stream) await this.flush();
  }

  /** Leaves the stream where core has it, and starts another. */
  openEpoch(epoch: string): void {
    const { name, sql, memory } = this.#parts;
    sql.exec("DELETE FROM audit");
    memory.set("audit-shipped", 0);
    memory.set("audit-epoch", epoch);
    this.#stream = streamName(name, epoch);
    this.#isShipmentDue = false;
  }

  #write(fields: object): void {
    const { sql, outbox } = this.#parts;
    const { head, line } = link(this.#head(), fields);
    sql.exec("INSERT INTO audit VALUES (?, ?, ?)", head.sequence, head.hash, line);
    if (this.#isShipmentDue) return;
    this.#isShipmentDue = true;
    // After the transaction, whose rollback would undo the job but not the flag, and before the same commit.
    queueMicrotask(() => outbox.add("audit-ship", "", Date.now() + SHIP_DELAY_MS));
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

  #trim(beforeSequence: number): void {
    this.#parts.sql.exec("DELETE FROM audit WHERE sequence < ?", beforeSequence);
  }

  #unshipped(limit: number): string[] {
    const query = "SELECT line FROM audit WHERE sequence > ? ORDER BY sequence LIMIT ?";
    return Array.from(this.#parts.sql.exec(query, this.#shipped(), limit).raw(), ([line]) => line as string);
  }

  /** One at a time: to core, a shipment that was overtaken would look like a stream that was wound back. */
  #shipInTurn(): Promise<JobResult> {
    this.#shipping ??= this.#ship().finally(() => {
      this.#shipping = undefined;
    });
    return this.#shipping;
  }

  async #ship(): Promise<JobResult> {
    const { memory, outbox, intake, retentionMs } = this.#parts;
    const waiting = this.#unshipped(RECORDS_PER_SHIPMENT);
    let characters = 0;
    const lines = waiting.filter((line, index) => {
      characters += line.length;
      return index === 0 || characters <= CHARACTERS_PER_SHIPMENT;
    });
    if (lines.length === 0) return undefined;

    const held = await intake.append(
      envelope({ stream: this.#stream, firstSequence: this.#shipped() + 1, lines }),
    );
    if (held.ok) {
      memory.set("audit-shipped", held.value);
      this.#trim(held.value - RECORDS_PER_SHIPMENT);
      outbox.add("audit-trim", "", Date.now() + retentionMs);
      const isFull = lines.length < waiting.length || lines.length === RECORDS_PER_SHIPMENT;
      return isFull ? { againAtMs: Date.now() } : undefined;
    }
    if (held.reason === RESTORING) return "retry";
    if (held.reason !== BROKEN) throw new Error(held.message);
    this.#startOver();
    return { againAtMs: Date.now() };
  }

  /** Core has recorded the break. Left on a stream that it refuses, no later record would ever be archived. */
  #startOver(): void {
    const records: AuditRecord[] = this.#unshipped(-1).map((line) => JSON.parse(line));
    this.openEpoch(newId("epoch"));
    for (const record of records) this.#write({ ...record, stream: this.#stream, hash: undefined });
  }
}
