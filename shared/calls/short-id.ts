import { randomInt } from "node:crypto";

/** No vowels, so no words, and nothing that a phone's font makes look like something else. */
export const SHORT_ID_ALPHABET = "34679CDFGHJKMNPQRTVWX";
export const SHORT_ID_LENGTH = 4;

export function newShortId(taken: ReadonlySet<string>): string {
  for (;;) {
    const letters = Array.from(
      { length: SHORT_ID_LENGTH },
      () => SHORT_ID_ALPHABET[randomInt(SHORT_ID_ALPHABET.length)],
    );
    const shortId = letters.join("");
    if (!taken.has(shortId)) return shortId;
  }
}
