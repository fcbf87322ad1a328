import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import {
  type Hit,
  type IndexedChunk,
  type Query,
  READ_BACK_FAILED,
  type SearchBackEnd,
} from "../../shared/knowledge/search/back-end.ts";
import { Corpus, type Entry } from "../../shared/knowledge/search/ranking.ts";
import { chunkTerms, queryTerms } from "../../shared/knowledge/search/terms.ts";
import { LISTED } from "./chunk-table.ts";

const BATCH = 500;
const MAX_CACHED_POSTINGS = 4_000_000;

/** What a cached term costs beyond its postings, in postings. */
const TERM_OVERHEAD = 50;

const LOST = refuse("internal_error", READ_BACK_FAILED, "The embedded index did not keep every chunk.");

interface View {
  generation: string;
  corpus: Corpus;
  positions: Map<number, number>;
  postings: Map<string, Uint32Array>;
  cached: number;
}

/** The embedded back end. SQLite's FTS5 says where each term occurs, and generations share its rows. */
export class Fts implements SearchBackEnd {
  readonly name = "embedded";
  readonly batch: number = BATCH;
  readonly sharesChunks = true;
  readonly #sql: SqlStorage;
  readonly #membersOf: (generation: string) => Set<number>;
  /** Of the generation that serves, and of the one being validated. */
  #views: View[] = [];

  constructor(sql: SqlStorage, membersOf: (generation: string) => Set<number>) {
    this.#sql = sql;
    this.#membersOf = membersOf;
  }

  async add(_generation: string, chunks: IndexedChunk[]): Promise<Result> {
    const ids = chunks.map(({ id }) => id);
    const rows = chunks.map(({ id, text }) => ({ id, terms: chunkTerms(text) }));
    this.drop(ids);
    for (const { id, terms } of rows)
      this.#sql.exec("INSERT INTO chunk_terms VALUES (?, ?, ?)", id, terms.length, terms.join(" "));
    // One statement, because FTS5 writes a segment for each.
    const listed = JSON.stringify(ids);
    this.#sql.exec(
      `INSERT INTO fts (rowid, terms) SELECT id, terms FROM chunk_terms WHERE id ${LISTED}`,
      listed,
    );
    const held = new Map(
      this.#sql.exec(`SELECT rowid, terms FROM fts WHERE rowid ${LISTED}`, listed).raw<[number, string]>(),
    );
    return rows.every(({ id, terms }) => held.get(id) === terms.join(" ")) ? ok(null) : LOST;
  }

  async search(generation: string, { text, classifications, limit }: Query): Promise<Result<Hit[]>> {
    const view = this.#view(generation);
    const postings = queryTerms(text).map((term) => this.#postings(view, term));
    return ok(view.corpus.rank(postings, classifications, limit));
  }

  /** Its rows go when no generation has their chunks any more. */
  async remove(generation: string): Promise<Result<boolean>> {
    this.#views = this.#views.filter((view) => view.generation !== generation);
    return ok(false);
  }

  drop(ids: number[]): void {
    const listed = JSON.stringify(ids);
    this.#sql.exec(
      `INSERT INTO fts (fts, rowid, terms) SELECT 'delete', id, terms FROM chunk_terms WHERE id ${LISTED}`,
      listed,
    );
    this.#sql.exec(`DELETE FROM chunk_terms WHERE id ${LISTED}`, listed);
  }

  /** Makes the FTS tables anew from the ordinary one. */
  rebuild(): void {
    this.#views = [];
    this.#sql.exec("INSERT INTO fts (fts) VALUES ('rebuild')");
  }

  #view(generation: string): View {
    const known = this.#views.find((view) => view.generation === generation);
    if (known) return known;
    const entries = this.#sql
      .exec<{ [Key in keyof Entry]: Entry[Key] } & { id: number }>(
        `SELECT chunks.id, chunk_id, source_id AS page, classification, length
         FROM chunks JOIN sources ON sources.id = source_id JOIN chunk_terms ON chunk_terms.id = chunks.id
         WHERE source_id ${LISTED} ORDER BY chunk_id`,
        JSON.stringify([...this.#membersOf(generation)]),
      )
      .toArray();
    const positions = new Map(entries.map(({ id }, position) => [id, position]));
    const view = { generation, corpus: new Corpus(entries), positions, postings: new Map(), cached: 0 };
    this.#views = [view, ...this.#views.slice(0, 1)];
    return view;
  }

  #postings(view: View, term: string): Uint32Array {
    const known = view.postings.get(term);
    if (known) return known;
    const { ids } = this.#sql
      .exec<{ ids: string }>("SELECT json_group_array(doc) AS ids FROM occurrences WHERE term = ?", term)
      .one();
    const positions = (JSON.parse(ids) as number[]).map((id) => view.positions.get(id));
    const postings = new Uint32Array(positions.filter((position) => position !== undefined));
    if (view.cached > MAX_CACHED_POSTINGS) Object.assign(view, { postings: new Map(), cached: 0 });
    view.postings.set(term, postings);
    view.cached += postings.length + TERM_OVERHEAD;
    return postings;
  }
}
