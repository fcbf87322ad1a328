import type { Classification } from "../conventions.ts";
import type { Hit } from "./back-end.ts";

const K1 = 1.2;
const B = 0.75;

export interface Entry {
  chunk_id: string;
  page: number;
  classification: Classification;
  /** In terms. */
  length: number;
}

/** One generation's chunks, in the order of their ids, which breaks ties alike on every deployment. */
export class Corpus {
  readonly #entries: Entry[];
  readonly #views = new Map<string, { lengths: Uint32Array; count: number; meanLength: number }>();

  constructor(entries: Entry[]) {
    this.#entries = entries;
  }

  /**
   * BM25 over the chunks that the caller may see. FTS5's own counts every row, so its scores would tell
   * how many secret pages hold a word. `postings` has each term's positions, once for each occurrence.
   */
  rank(postings: Uint32Array[], classifications: Classification[], limit: number): Hit[] {
    const { lengths, count, meanLength } = this.#view(classifications);
    const scores = new Float64Array(lengths.length);
    for (const positions of postings) {
      let holders = 0;
      for (let at = 0; at < positions.length; at++) {
        if (positions[at] !== positions[at + 1] && lengths[positions[at] as number]) holders++;
      }
      const rarity = Math.log(1 + (count - holders + 0.5) / (holders + 0.5));
      for (let at = 0, occurrences = 1; at < positions.length; at++, occurrences++) {
        const position = positions[at] as number;
        if (position === positions[at + 1]) continue;
        const length = lengths[position];
        if (length) {
          const weight = (occurrences * (K1 + 1)) / (occurrences + K1 * (1 - B + (B * length) / meanLength));
          scores[position] = (scores[position] as number) + rarity * weight;
        }
        occurrences = 0;
      }
    }
    return this.#best(scores, limit);
  }

  /** The best chunk of each of the best pages. */
  #best(scores: Float64Array, limit: number): Hit[] {
    let best: (Entry & { score: number })[] = [];
    let floor = 0;
    for (let position = 0; position < scores.length; position++) {
      const score = scores[position] as number;
      if (score <= floor) continue;
      const entry = this.#entries[position] as Entry;
      if (best.some((held) => held.page === entry.page && held.score >= score)) continue;
      best = [...best.filter(({ page }) => page !== entry.page), { ...entry, score }]
        .sort((a, b) => b.score - a.score)
        .slice(0, limit);
      floor = best[limit - 1]?.score ?? 0;
    }
    return best.map(({ chunk_id, score }) => ({ chunk_id, score: score / (score + 1) }));
  }

  /** A chunk that is not cleared has length 0 here. */
  #view(classifications: Classification[]): { lengths: Uint32Array; count: number; meanLength: number } {
    const key = classifications.join();
    const known = this.#views.get(key);
    if (known) return known;
    const lengths = Uint32Array.from(this.#entries, (entry) =>
      classifications.includes(entry.classification) ? entry.length : 0,
    );
    const count = lengths.filter(Boolean).length;
    const view = { lengths, count, meanLength: lengths.reduce((sum, length) => sum + length, 0) / count };
    this.#views.set(key, view);
    return view;
  }
}
