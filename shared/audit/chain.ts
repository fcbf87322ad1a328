import { hashJson, sha256 } from "../crypto/hash.ts";
import { canonicalJson } from "../json/canonical.ts";
import { AuditRecord } from "./record.ts";

export interface Head {
  sequence: number;
  hash: string;
}

export type Heads = Record<string, Head>;

export const GENESIS: Head = { sequence: 0, hash: "0".repeat(64) };

function ending(hash: string): string {
  return `,"hash":"${hash}"}`;
}

/** Links a record to the head. Its hash covers the RFC 8785 form of every other field. */
export function link(head: Head, fields: object): { head: Head; line: string } {
  const sequence = head.sequence + 1;
  const body = canonicalJson({ ...fields, sequence, previous_hash: head.hash });
  const hash = sha256(body);
  return { head: { sequence, hash }, line: body.slice(0, -1) + ending(hash) };
}

/** A line as `link` wrote it is already canonical. Only one that was reformatted needs the slow way. */
function isIntact(line: string, record: AuditRecord): boolean {
  const tail = ending(record.hash);
  if (line.endsWith(tail) && sha256(`${line.slice(0, -tail.length)}}`) === record.hash) return true;
  return hashJson({ ...record, hash: undefined }) === record.hash;
}

export function nameOf({ stream, sequence }: Pick<AuditRecord, "stream" | "sequence">): string {
  return `record ${sequence} of ${stream}`;
}

/** Why this record, parsed from this line, cannot come after `head`. */
export function breakBetween(head: Head, record: AuditRecord, line: string): string | undefined {
  if (!isIntact(line, record)) return `${nameOf(record)} was altered`;
  if (record.sequence <= head.sequence) return `${nameOf(record)} is repeated or out of order`;
  if (record.sequence > head.sequence + 1)
    return `${nameOf({ ...record, sequence: head.sequence + 1 })} is missing or out of order`;
  if (record.previous_hash !== head.hash) return `${nameOf(record)} does not follow the record before it`;
  return undefined;
}

/** Checks links one record at a time, in constant memory. `ExportVerifier` checks where chains start and end. */
export class ChainVerifier {
  /** What each stream's first record follows. Retention moves this away from `GENESIS`. */
  readonly starts: Heads = Object.create(null);
  readonly heads: Heads = Object.create(null);
  readonly #saved: Heads;
  records = 0;
  latest: AuditRecord | undefined;

  constructor(saved: Heads) {
    this.#saved = saved;
  }

  /** What is wrong with this line, if anything. */
  add(line: string): string | undefined {
    let record: AuditRecord;
    try {
      record = AuditRecord.parse(JSON.parse(line));
      this.starts[record.stream] ??= { sequence: record.sequence - 1, hash: record.previous_hash };
      const broken = breakBetween(
        this.heads[record.stream] ?? (this.starts[record.stream] as Head),
        record,
        line,
      );
      if (broken) return broken;
    } catch {
      return "it is not a pantheon.audit.v1 record";
    }
    const { stream, sequence, hash } = record;
    const saved = this.#saved[stream];
    if (saved?.sequence === sequence && saved.hash !== hash)
      return `${nameOf(record)} differs from the one seen earlier, so it or a record before it was rewritten`;
    this.heads[stream] = { sequence, hash };
    this.latest = record;
    this.records++;
    return undefined;
  }
}
