import * as z from "zod";
import { ChainVerifier, GENESIS, type Head, type Heads, nameOf } from "./chain.ts";
import type { AuditRecord } from "./record.ts";
import { CHAIN_BROKEN, HeadsSchema, hasValidSignature, SIGNED, SignedRecord } from "./signature.ts";

/** What the operator keeps from one verification to the next, out of the deployment's reach. */
export const SavedHeads = z.object({
  schema: z.literal("pantheon.audit-heads.v1"),
  /** The keys that may have signed, oldest first. */
  public_keys: z.array(z.string().regex(/^[0-9a-f]{64}$/)),
  heads: HeadsSchema,
  /** Each stream's first record of each day. They show up a deletion that poses as retention. */
  marks: z.array(z.object({ stream: z.string(), sequence: z.int(), occurred_at: z.string() })),
  retention_ms: z.number().optional(),
});
export type SavedHeads = z.infer<typeof SavedHeads>;

export const NOTHING_SAVED: SavedHeads = {
  schema: "pantheon.audit-heads.v1",
  public_keys: [],
  heads: {},
  marks: [],
};

export interface Leniency {
  /** The export may end before the saved heads. */
  older?: boolean;
  /** The operator knows of the breaks that core has recorded. */
  acknowledged?: boolean;
}

function isSame(left: Head | undefined, right: Head | undefined): boolean {
  return left?.sequence === right?.sequence && left?.hash === right?.hash;
}

/** Checks a whole export: its chains, core's signatures, and what was seen earlier. */
export class ExportVerifier {
  readonly #saved: SavedHeads;
  readonly #leniency: Leniency;
  readonly #chains: ChainVerifier;
  readonly #marks = new Map<string, SavedHeads["marks"][number]>();
  #signed: SignedRecord | undefined;
  #firstUnsigned: AuditRecord | undefined;
  #recordedBreak: string | undefined;

  constructor(saved: SavedHeads, leniency: Leniency = {}) {
    this.#saved = saved;
    this.#leniency = leniency;
    this.#chains = new ChainVerifier(saved.heads);
  }

  get records(): number {
    return this.#chains.records;
  }

  get signed(): SignedRecord | undefined {
    return this.#signed;
  }

  /** What to save once `end` has found nothing wrong. */
  get seen(): SavedHeads {
    const heads = { ...this.#signed?.heads, ...this.#chains.heads };
    return { ...this.#saved, heads, marks: [...this.#marks.values()] };
  }

  /** What is wrong with this line, if anything. */
  add(line: string): string | undefined {
    const broken = this.#chains.add(line);
    if (broken) return broken;
    const record = this.#chains.latest as AuditRecord;
    const { stream, sequence, occurred_at, event_type } = record;
    const day = `${stream} ${occurred_at.slice(0, 10)}`;
    if (!this.#marks.has(day)) this.#marks.set(day, { stream, sequence, occurred_at });
    if (event_type === CHAIN_BROKEN && sequence > (this.#saved.heads[stream]?.sequence ?? 0))
      this.#recordedBreak ??= `core found at ${occurred_at} that ${record.problem}`;
    if (event_type === SIGNED) return this.#checkSignature(record);
    this.#firstUnsigned ??= record;
    return undefined;
  }

  /** What is wrong with the export as a whole. */
  end(nowMs: number): string | undefined {
    const signed = this.#signed;
    return (
      (signed && this.#missingStart(signed)) ??
      this.#truncation() ??
      (this.#firstUnsigned &&
        `${nameOf(this.#firstUnsigned)} is not followed by a signature, so the export is cut short`) ??
      (signed ? this.#earlyPruning(signed.pruned, nowMs) : "it holds no records") ??
      (this.#leniency.acknowledged ? undefined : this.#recordedBreak)
    );
  }

  #checkSignature(record: AuditRecord): string | undefined {
    const signed = SignedRecord.safeParse(record).data;
    const keys = this.#saved.public_keys;
    if (!signed || !keys.includes(signed.public_key)) return `${nameOf(record)} is signed by an unknown key`;
    if (keys.indexOf(signed.public_key) < keys.indexOf(this.#signed?.public_key ?? ""))
      return `${nameOf(record)} is signed by a key that had been retired`;

    for (const [stream, head] of Object.entries(this.#chains.heads)) {
      const { sequence, hash } = signed.heads[stream] ?? GENESIS;
      if (stream === signed.stream || hash === head.hash) continue;
      if (head.sequence < sequence) return `${nameOf({ stream, sequence: head.sequence + 1 })} is missing`;
      if (head.sequence > sequence) return `${nameOf({ stream, sequence: sequence + 1 })} was never signed`;
      return this.#rewritten(stream);
    }
    if (!hasValidSignature(signed))
      return `the signature in ${nameOf(record)} is false, so records from ${nameOf(this.#firstUnsigned ?? record)} on may be rewritten`;
    this.#signed = signed;
    this.#firstUnsigned = undefined;
    return undefined;
  }

  /** A recomputed chain links up, so all that can be told is the stretch in which it parts from the signed one. */
  #rewritten(stream: string): string {
    const { starts, heads } = this.#chains;
    const sequence = (this.#signed?.heads[stream] ?? starts[stream] ?? GENESIS).sequence + 1;
    return `${nameOf({ stream, sequence })}, or a later one up to ${heads[stream]?.sequence}, was rewritten after core signed it`;
  }

  #missingStart({ heads, pruned }: SignedRecord): string | undefined {
    for (const [stream, start] of Object.entries({ ...heads, ...this.#chains.starts })) {
      const floor = pruned[stream] ?? GENESIS;
      if (!isSame(start, floor)) return `${nameOf({ stream, sequence: floor.sequence + 1 })} is missing`;
      const saved = this.#saved.heads[stream];
      if (saved?.sequence === floor.sequence && !isSame(saved, floor))
        return `${nameOf({ stream, ...saved })} differs from the one seen earlier`;
    }
    return undefined;
  }

  /** A chain that is cut short at a signature still verifies. Only a head seen earlier shows it. */
  #truncation(): string | undefined {
    if (this.#leniency.older) return undefined;
    const { heads } = this.seen;
    for (const [stream, saved] of Object.entries(this.#saved.heads)) {
      const { sequence } = heads[stream] ?? GENESIS;
      if (sequence < saved.sequence)
        return `${nameOf({ stream, sequence: sequence + 1 })} is missing: the stream was seen earlier up to record ${saved.sequence}`;
    }
    return undefined;
  }

  #earlyPruning(pruned: Heads, nowMs: number): string | undefined {
    const keptFromMs = nowMs - (this.#saved.retention_ms ?? 0);
    const early = this.#saved.marks.find(
      (mark) =>
        mark.sequence <= (pruned[mark.stream]?.sequence ?? 0) && Date.parse(mark.occurred_at) > keptFromMs,
    );
    return early && `${nameOf(early)}, of ${early.occurred_at}, was pruned before its retention ended`;
  }
}
