import { ok, type Result } from "../../shared/errors/result.ts";
import { isRetrieved, samplesOf } from "../../shared/knowledge/indexing/validation.ts";
import type { IndexedChunk, Query, SearchBackEnd } from "../../shared/knowledge/search/back-end.ts";
import type { ChunkTable } from "./chunk-table.ts";
import type { GenerationTable } from "./generation-table.ts";

const SAMPLE_HITS = 10;

type Found = IndexedChunk & { score: number };

/** Asks the back end, and believes only what the generation's own manifest bears out. */
export class Finder {
  readonly #backEnd: SearchBackEnd;
  readonly #chunks: ChunkTable;
  readonly #generations: GenerationTable;

  constructor(backEnd: SearchBackEnd, chunks: ChunkTable, generations: GenerationTable) {
    this.#backEnd = backEnd;
    this.#chunks = chunks;
    this.#generations = generations;
  }

  /** Best first, and one for each page. */
  async find(generation: string, query: Query): Promise<Result<Found[]>> {
    const hits = await this.#backEnd.search(generation, query);
    if (!hits.ok) return hits;
    const members = this.#generations.members(generation);
    const scores = new Map(hits.value.map(({ chunk_id, score }) => [chunk_id, score]));
    const ranked = this.#chunks
      .byChunkId([...scores.keys()])
      .filter(
        ({ source_id, classification }) =>
          members.has(source_id) && query.classifications.includes(classification),
      )
      .map((chunk) => ({ ...chunk, score: scores.get(chunk.chunk_id) ?? 0 }))
      .sort((a, b) => b.score - a.score || (a.chunk_id < b.chunk_id ? -1 : 1));
    const pages = new Set<string>();
    return ok(
      ranked.filter(({ page_id }) => !pages.has(page_id) && pages.add(page_id)).slice(0, query.limit),
    );
  }

  /** Runs the representative queries, and gives the pages that their own text does not find. */
  async missedPages(generation: string): Promise<Result<string[]>> {
    const missed: string[] = [];
    const sources = samplesOf([...this.#generations.members(generation)]);
    for (const sample of sources.flatMap((source) => this.#chunks.firstOf(source) ?? [])) {
      const query = { text: sample.text, classifications: [sample.classification], limit: SAMPLE_HITS };
      const found = await this.find(generation, query);
      if (!found.ok) return found;
      if (!isRetrieved(sample, found.value)) missed.push(sample.page_id);
    }
    return ok(missed);
  }
}
