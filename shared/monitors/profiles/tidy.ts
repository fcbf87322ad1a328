/**
 * Controls, and characters that hide or reorder text. The joiners and direction marks stay: Persian, Hindi,
 * Hebrew and emoji are spelled with them.
 */
const INVISIBLE = /(?![\t\n])[\p{Cc}\u00ad\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** No script stacks this many marks on a letter, and sorting a long run of them takes quadratic time. */
const STACKED_MARKS = /(?<!\p{M})(\p{M}{30})\p{M}+/gu;

/** One spelling for text that reads the same. */
export function tidy(text: string): string {
  return text
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, "\n")
    .replace(INVISIBLE, "")
    .replace(STACKED_MARKS, "$1")
    .toWellFormed()
    .normalize("NFC")
    .replace(/(?<![^\S\n])[^\S\n]+$/gm, "")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}
