import { chunksOf } from "../../shared/knowledge/indexing/chunker.ts";
import { sourceHash, VERSIONS } from "../../shared/knowledge/indexing/generation.ts";
import type { Page } from "../../shared/knowledge/page.ts";
import type { IndexedChunk } from "../../shared/knowledge/search/back-end.ts";

const CURRENT = Object.values(VERSIONS).join(" ");

export const LISTED = "IN (SELECT value FROM json_each(?))";

const CHUNKS = `SELECT chunks.id, source_id, chunk_id, content_hash, text, page_id, revision, classification
  FROM chunks JOIN sources ON sources.id = source_id`;

type Source = { id: number; hash: string; chunk_count: number };
type ChunkRow = { [Key in keyof IndexedChunk]: IndexedChunk[Key] } & { source_id: number };

export function sourceKey({ page_id, revision }: Pick<Page, "page_id" | "revision">): string {
  return `${page_id} ${revision}`;
}

/** The source and chunk manifests. What an agent is shown comes from here, never from a back end. */
export class ChunkTable {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** What today's normaliser and chunker have already been through, by `sourceKey`. */
  sources(): Map<string, Source> {
    const rows = this.#sql.exec<Source & { page_id: string; revision: string }>(
      "SELECT id, hash, chunk_count, page_id, revision FROM sources WHERE versions = ?",
      CURRENT,
    );
    return new Map(rows.toArray().map((row) => [sourceKey(row), row]));
  }

  add(page: Page): void {
    const { page_id, revision } = page;
    const { classification } = page.metadata;
    const chunks = chunksOf(page);
    const hash = sourceHash({ page_id, revision, classification }, chunks);
    const insert = "INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id";
    const [source] = this.#sql
      .exec(insert, page_id, revision, CURRENT, classification, hash, chunks.length)
      .toArray();
    for (const { chunk_id, content_hash, text } of source ? chunks : []) {
      this.#sql.exec(
        "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)",
        source?.id,
        chunk_id,
        content_hash,
        text,
      );
    }
  }

  byId(ids: number[]): ChunkRow[] {
    return this.#sql
      .exec<ChunkRow>(`${CHUNKS} WHERE chunks.id ${LISTED} ORDER BY chunks.id`, JSON.stringify(ids))
      .toArray();
  }

  byChunkId(chunkIds: string[]): ChunkRow[] {
    return this.#sql.exec<ChunkRow>(`${CHUNKS} WHERE chunk_id ${LISTED}`, JSON.stringify(chunkIds)).toArray();
  }

  firstOf(sourceId: number): ChunkRow | undefined {
    return this.#sql
      .exec<ChunkRow>(`${CHUNKS} WHERE source_id = ? ORDER BY chunks.id LIMIT 1`, sourceId)
      .toArray()[0];
  }

  countOf(members: number[]): number {
    const count = `SELECT count(*) AS count FROM chunks WHERE source_id ${LISTED}`;
    return this.#sql.exec<{ count: number }>(count, JSON.stringify(members)).one().count;
  }

  notStoredAt(place: string, members: number[]): number[] {
    return this.#ids(
      `SELECT id FROM chunks LEFT JOIN stored USING (id) WHERE source_id ${LISTED} AND place IS NOT ? ORDER BY id`,
      JSON.stringify(members),
      place,
    );
  }

  markStored(place: string, ids: number[]): void {
    this.#sql.exec(
      "INSERT OR REPLACE INTO stored SELECT value, ? FROM json_each(?)",
      place,
      JSON.stringify(ids),
    );
  }

  /** Forgets every source but these, and gives the ids that their chunks had. */
  keepOnly(members: number[]): number[] {
    const unused = JSON.stringify(
      this.#ids(`DELETE FROM sources WHERE id NOT ${LISTED} RETURNING id`, JSON.stringify(members)),
    );
    const ids = this.#ids(`DELETE FROM chunks WHERE source_id ${LISTED} RETURNING id`, unused);
    this.#sql.exec(`DELETE FROM stored WHERE id ${LISTED}`, JSON.stringify(ids));
    return ids;
  }

  #ids(query: string, ...bindings: string[]): number[] {
    return this.#sql
      .exec<{ id: number }>(query, ...bindings)
      .toArray()
      .map(({ id }) => id);
  }
}
