import { hashJson, sha256 } from "../crypto/hash.ts";
import { canonicalJson } from "../json/canonical.ts";
import { AuditRecord } from "./record.ts";

export interface Head {
  sequence: number;
  hash: string;
}

export type Heads = Record<string, Head>;

export const GENESIS: Head = { sequence: 0, hash: "0".repeat(64) };

/** Links a record to the head. Its hash covers the RFC 8785 form of every other field. */
export function link(head: Head, fields: object): { head: Head; line: string } {
  const sequence = head.sequence + 1;
  const body = canonicalJson({ ...fields, sequence, previous_hash: head.hash });
  const hash = sha256(body);
  return { head: { sequence, hash }, line: `${body.slice(0, -1)},"hash":"${hash}"}` };
}

/** Checks records one at a time, so that an export of any length verifies in constant memory. */
export class ChainVerifier {
  readonly heads: Heads = {};
  readonly #saved: Heads;
  records = 0;

  constructor(saved: Heads) {
    this.#saved = saved;
  }

  /** What is wrong with this line, if anything. */
  add(line: string): string | undefined {
    let record: AuditRecord;
    try {
      record = AuditRecord.parse(JSON.parse(line));
    } catch {
      return "it is not a pantheon.audit.v1 record";
    }
    const { hash, ...fields } = record;
    const { stream, sequence } = record;
    const head = this.heads[stream] ?? GENESIS;
    const name = `record ${sequence} of ${stream}`;
    if (hashJson(fields) !== hash) return `${name} was altered`;
    if (sequence !== head.sequence + 1) return `${name} stands where record ${head.sequence + 1} belongs`;
    if (record.previous_hash !== head.hash) return `${name} does not follow the record before it`;
    const saved = this.#saved[stream];
    if (saved?.sequence === sequence && saved.hash !== hash)
      return `${name} differs from the one seen earlier`;
    this.heads[stream] = { sequence, hash };
    this.records++;
    return undefined;
  }

  /** A chain that is cut short still links up. Only a head seen earlier shows it. */
  truncation(): string | undefined {
    for (const [stream, saved] of Object.entries(this.#saved)) {
      const { sequence } = this.heads[stream] ?? GENESIS;
      if (sequence < saved.sequence) {
        return `${stream} ends at record ${sequence}, but record ${saved.sequence} was seen earlier`;
      }
    }
    return undefined;
  }
}
