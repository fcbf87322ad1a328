import type { Chunk, Hit, Query, SearchBackEnd } from "../../shared/knowledge/back-ends.ts";

/** The embedded search back end, on SQLite's FTS5. */
export class Fts implements SearchBackEnd {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  async add(generation: string, chunks: Chunk[]): Promise<void> {
    for (const { text, chunk_id, page_id, revision, classification } of chunks) {
      this.#sql.exec(
        "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)",
        text,
        generation,
        chunk_id,
        page_id,
        revision,
        classification,
      );
    }
  }

  async search(generation: string, { text, classifications, limit }: Query): Promise<Hit[]> {
    // Each word is quoted, so that none is read as FTS5 syntax.
    const words = text.match(/[\p{L}\p{N}]+/gu)?.map((word) => `"${word}"`);
    if (!words) return [];
    return this.#sql
      .exec<{ [Key in keyof Hit]: Hit[Key] }>(
        `SELECT *, -rank / (1 - rank) AS score FROM chunks WHERE chunks MATCH ? AND generation = ?
         AND classification IN (SELECT value FROM json_each(?)) ORDER BY rank LIMIT ?`,
        words.join(" OR "),
        generation,
        JSON.stringify(classifications),
        limit,
      )
      .toArray();
  }

  async remove(generation: string): Promise<void> {
    this.#sql.exec("DELETE FROM chunks WHERE generation = ?", generation);
  }
}
