import { facetOf, roleOf } from "../../shared/audit/actions.ts";
import type { Heads } from "../../shared/audit/chain.ts";
import { fingerprintsOf, idsOf } from "../../shared/audit/ids.ts";
import type { Logged } from "../../shared/audit/shipment.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import type { Memory } from "../../shared/tools/connector.ts";

/** Unsealed records of this size are sealed at once, and a segment grows little beyond it. */
export const SEAL_CHARACTERS = 500_000;

/** Enough to read a segment by, even if it is merged into another meanwhile. */
export type Segment = { first: number; last: number; hash: string | null; lines: string | null };

type Row = Segment & { archived_at: number; heads: string; facets: string; ids: ArrayBuffer };

const READABLE = "first, last, hash, lines";

export function objectKeyOf(hash: string): string {
  return `audit/${hash}.jsonl`;
}

/** The archive's records: the newest in SQL, and the rest in the bucket, content-addressed and create-only. */
export class Segments {
  readonly #sql: SqlStorage;
  readonly #memory: Memory;
  readonly #bucket: R2Bucket;

  constructor(sql: SqlStorage, memory: Memory, bucket: R2Bucket) {
    this.#sql = sql;
    this.#memory = memory;
    this.#bucket = bucket;
  }

  /** The position of the newest record. */
  get end(): number {
    return this.#memory.get<number>("end") ?? 0;
  }

  /** The position of the last record that retention removed. */
  get start(): number {
    const [oldest] = this.#sql.exec<{ first: number }>("SELECT first FROM segments ORDER BY last LIMIT 1");
    return oldest ? oldest.first - 1 : this.end;
  }

  get heads(): Heads {
    return this.#memory.get<Heads>("heads") ?? {};
  }

  get pruned(): Heads {
    return this.#memory.get<Heads>("pruned") ?? {};
  }

  /** Segments that were last read missing or altered, by hash. */
  get damage(): Record<string, string> {
    return this.#memory.get<Record<string, string>>("damage") ?? {};
  }

  get unsealedCharacters(): number {
    return this.#memory.get<number>("unsealed") ?? 0;
  }

  /** Takes records of one stream. */
  add(logged: Logged[]): void {
    const facets = new Set<string>();
    const ids = new Set<string>();
    for (const { record } of logged) {
      if (roleOf(record) === "last") facets.add(facetOf(record));
      for (const id of idsOf(record)) if (id !== undefined) ids.add(id);
    }
    const { stream, sequence, hash } = (logged.at(-1) as Logged).record;
    const heads = { [stream]: { sequence, hash } };
    const lines = `${logged.map(({ line }) => line).join("\n")}\n`;
    const { end } = this;
    this.#insert({
      first: end + 1,
      last: end + logged.length,
      archived_at: Date.now(),
      hash: null,
      heads: JSON.stringify(heads),
      facets: [...facets].join("\n"),
      ids: fingerprintsOf(ids),
      lines,
    });
    this.#memory.set("end", end + logged.length);
    this.#memory.set("heads", { ...this.heads, ...heads });
    this.#memory.set("unsealed", this.unsealedCharacters + lines.length);
  }

  /** Merges the oldest unsealed segments into one in the bucket. It must not run twice at once. */
  async seal(): Promise<void> {
    const rows: Row[] = [];
    let text = "";
    for (const row of this.#sql.exec<Row>("SELECT * FROM segments WHERE hash IS NULL ORDER BY last")) {
      rows.push(row);
      text += row.lines;
      if (text.length >= SEAL_CHARACTERS) break;
    }
    const [oldest, newest] = [rows[0], rows.at(-1)];
    if (!oldest || !newest) return;
    const bytes = new TextEncoder().encode(text);
    const hash = sha256(bytes);
    await this.#bucket.put(objectKeyOf(hash), bytes, { onlyIf: { etagDoesNotMatch: "*" } });

    this.#sql.exec("DELETE FROM segments WHERE last BETWEEN ? AND ?", oldest.last, newest.last);
    this.#insert({
      ...newest,
      first: oldest.first,
      hash,
      heads: JSON.stringify(Object.assign({}, ...rows.map(({ heads }) => JSON.parse(heads)))),
      facets: [...new Set(rows.flatMap(({ facets }) => facets.split("\n")))].filter(Boolean).join("\n"),
      ids: new Uint8Array(Buffer.concat(rows.map(({ ids }) => new Uint8Array(ids)))).buffer,
      lines: null,
    });
    this.#memory.set("unsealed", this.unsealedCharacters - text.length);
  }

  /** Forgets the oldest sealed segments from before that time, and gives the hashes to delete from the bucket. */
  prune(beforeMs: number, limit: number): string[] {
    const oldest = "SELECT last, archived_at, hash, heads FROM segments ORDER BY last LIMIT ?";
    const hashes: string[] = [];
    const { pruned } = this;
    for (const { last, archived_at, hash, heads } of this.#sql.exec<Row>(oldest, limit).toArray()) {
      if (hash === null || archived_at >= beforeMs) break;
      this.#sql.exec("DELETE FROM segments WHERE last = ?", last);
      Object.assign(pruned, JSON.parse(heads));
      this.#noteDamage(hash, undefined);
      hashes.push(hash);
    }
    if (hashes.length > 0) this.#memory.set("pruned", pruned);
    return hashes;
  }

  /** Oldest first, starting with the segment that holds the next record. */
  after(position: number, limit: number): Segment[] {
    const query = `SELECT ${READABLE} FROM segments WHERE last > ? ORDER BY last LIMIT ?`;
    return this.#sql.exec<Segment>(query, position, limit).toArray();
  }

  /** Newest first, those that may hold one of the ids. Read it to the end, or drop it, before awaiting. */
  naming(ids: string[]): Iterable<Segment> {
    const holdsOne = ids.map(() => "instr(ids, ?)").join(" OR ");
    return this.#sql.exec<Segment>(
      `SELECT ${READABLE} FROM segments WHERE ${holdsOne} ORDER BY last DESC`,
      ...ids.map((id) => fingerprintsOf([id])),
    );
  }

  /** Newest first, each with its facets and whether it may hold the id. The same rule applies. */
  before(position: number, id: string): Iterable<Segment & { facets: string; named: number }> {
    return this.#sql.exec<Segment & { facets: string; named: number }>(
      `SELECT ${READABLE}, facets, ?1 AND instr(ids, ?2) AS named FROM segments
       WHERE last <= coalesce((SELECT min(last) FROM segments WHERE last >= ?3), ?3) ORDER BY last DESC`,
      id === "" ? 0 : 1,
      fingerprintsOf([id]),
      position - 1,
    );
  }

  /** A damaged segment is given as it is, so that `audit verify` can name the first bad record. */
  async text({ first, last, hash, lines }: Segment): Promise<string> {
    if (hash === null) return lines ?? "";
    const text = (await (await this.#bucket.get(objectKeyOf(hash)))?.text()) ?? "";
    const isDamaged = sha256(text) !== hash && last > this.start;
    const fate = text === "" ? "is missing from" : "was altered in";
    this.#noteDamage(
      hash,
      isDamaged ? `the segment with records ${first} to ${last} ${fate} the bucket` : undefined,
    );
    return text;
  }

  #noteDamage(hash: string, problem: string | undefined): void {
    const { damage } = this;
    if (damage[hash] !== problem) this.#memory.set("damage", { ...damage, [hash]: problem });
  }

  #insert({ last, first, archived_at, hash, heads, facets, ids, lines }: Row): void {
    const insert = "INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    this.#sql.exec(insert, last, first, archived_at, hash, heads, facets, ids, lines);
  }
}
