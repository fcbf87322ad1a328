import { GENESIS, link } from "../../shared/audit/chain.ts";
import { type AuditEvent, type AuditRecord, recordFields } from "../../shared/audit/record.ts";
import type { Logged } from "../../shared/audit/shipment.ts";
import { publicKeyOf, SIGNED, type SignedRecord, signatureOf } from "../../shared/audit/signature.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import { streamName } from "../base/audit-stream.ts";
import type { Segments } from "./segments.ts";

interface Parts {
  seed: string | undefined;
  ownerPseudonym: string;
  memory: Memory;
  segments: Segments;
  store(logged: Logged[]): void;
}

/** The archive's own stream. It is written in place, so each signature stands right after what it signs. */
export class Notary {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get lastSigned(): SignedRecord | undefined {
    return this.#parts.memory.get<SignedRecord>("signed");
  }

  get #stream(): string {
    return streamName("core/notary", this.#parts.memory.get<string>("audit-epoch"));
  }

  note(event: AuditEvent & Record<string, unknown>): AuditRecord {
    return this.#write(recordFields(this.#stream, this.#parts.ownerPseudonym, event));
  }

  /** Signs the heads, unless the last signature says all that a new one would. */
  sign(): SignedRecord {
    const { seed, ownerPseudonym, memory, segments } = this.#parts;
    if (!seed) throw new Error("The audit signing key is missing.");
    const public_key = publicKeyOf(seed);
    const { lastSigned } = this;
    const extent = (): string => `${segments.start}-${segments.end}`;
    if (lastSigned?.public_key === public_key && memory.get<string>("signed-extent") === extent())
      return lastSigned;

    const { [this.#stream]: own = GENESIS, ...heads } = segments.heads;
    const fields = {
      ...recordFields(this.#stream, ownerPseudonym, { event_type: SIGNED, status: "success" }),
      sequence: own.sequence + 1,
      previous_hash: own.hash,
      heads,
      pruned: segments.pruned,
      public_key,
    };
    const signed = this.#write({ ...fields, signature: signatureOf(seed, fields) }) as SignedRecord;
    memory.set("signed", signed);
    memory.set("signed-extent", extent());
    return signed;
  }

  #write(fields: object): AuditRecord {
    const { line } = link(this.#parts.segments.heads[this.#stream] ?? GENESIS, fields);
    const record = JSON.parse(line);
    this.#parts.store([{ line, record }]);
    return record;
  }
}
