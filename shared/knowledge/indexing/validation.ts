import type { IndexedChunk } from "../search/back-end.ts";
import { queryTerms, termsOf } from "../search/terms.ts";

const SAMPLES = 5;

/** How near the best score a chunk's own page must come, when asked for by the chunk's text. */
const MIN_SHARE_OF_BEST = 0.5;

/** A few items, evenly spread, and the same ones each time. */
export function samplesOf<Item>(items: Item[]): Item[] {
  const count = Math.min(SAMPLES, items.length);
  return Array.from({ length: count }, (_, n) => items[Math.floor((n * items.length) / count)] as Item);
}

/** Whether a chunk's own text found it, or a twin with the same words. `hits` are best first. */
export function isRetrieved(sample: IndexedChunk, hits: (IndexedChunk & { score: number })[]): boolean {
  const terms = queryTerms(sample.text);
  if (terms.length === 0) return true;
  const [best] = hits;
  if (!best || best.score <= 0) return false;
  const own = hits.find(({ page_id }) => page_id === sample.page_id);
  if (own && own.score >= best.score * MIN_SHARE_OF_BEST) return true;
  const found = new Set(termsOf(best.text));
  return terms.every((term) => found.has(term));
}
