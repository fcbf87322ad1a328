import { termsOf } from "./terms.ts";

export const MAX_EXCERPT_LENGTH = 500;

const SENTENCE_ENDS = /(?<=[\n。]|[.!?] )/;
const PASSAGES = /.{1,200}(?:\s|$)|.{1,200}/gsu;

/** The chunk from the passage on that holds most of the query's terms. */
export function excerptOf(text: string, terms: string[]): string {
  if (text.length <= MAX_EXCERPT_LENGTH) return text;
  const [title = "", ...passages] = text
    .split(SENTENCE_ENDS)
    .flatMap((sentence) => sentence.match(PASSAGES) ?? []);
  const counts = passages.map((passage) => {
    const held = termsOf(passage);
    return terms.filter((term) => held.includes(term)).length;
  });
  const best = counts.indexOf(Math.max(...counts));
  const excerpt = `${title}${best > 0 ? "…" : ""}${passages.slice(best).join("")}`;
  if (excerpt.length <= MAX_EXCERPT_LENGTH) return excerpt;
  return `${excerpt.slice(0, MAX_EXCERPT_LENGTH - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}
