import type { Result } from "../../errors/result.ts";
import type { Classification } from "../conventions.ts";
import type { Chunk } from "../indexing/chunker.ts";

export interface Query {
  text: string;
  classifications: Classification[];
  limit: number;
}

export interface IndexedChunk extends Chunk {
  /** Its row in the index. It differs between deployments, so nothing that a user sees may depend on it. */
  id: number;
  page_id: string;
  revision: string;
  classification: Classification;
}

export interface Hit {
  chunk_id: string;
  score: number;
}

/** The reason of a refusal that no retry can mend. */
export const READ_BACK_FAILED = "read_back_failed";

/** A rebuildable projection of the pages. Its hits are checked against the generation's manifest. */
export interface SearchBackEnd {
  readonly name: "embedded" | "mem0";
  /** How many chunks one step may add. */
  readonly batch: number;
  /** Whether a chunk that was added for one generation serves the next too. */
  readonly sharesChunks: boolean;
  /** Stores the chunks that it lacks, and reads them all back. */
  add(generation: string, chunks: IndexedChunk[]): Promise<Result>;
  search(generation: string, query: Query): Promise<Result<Hit[]>>;
  /** Removes some of a generation, and says whether more may be left. */
  remove(generation: string): Promise<Result<boolean>>;
}
