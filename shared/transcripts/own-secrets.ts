import { hmac } from "../crypto/hash.ts";

/** Anything shorter would match ordinary words. */
const MIN_SECRET_LENGTH = 6;
const DIGEST_LENGTH = 20;

export type Span = readonly [start: number, end: number];

/** Twelve bits of a text's first characters: enough to pass over most offsets without an HMAC. */
function hintAt(text: string, start: number): number {
  let hash = 0;
  for (let index = start; index < start + MIN_SECRET_LENGTH; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x9e3779b1);
  }
  return hash >>> 20;
}

function digestOf(key: string, text: string): string {
  return hmac(key, `secret ${text}`).slice(0, DIGEST_LENGTH);
}

/** What lets the exporter recognise these secrets in a text without holding them. */
export function fingerprintsOf(key: string, secrets: string[]): string {
  // A header's value may be a scheme and then the secret itself.
  const forms = secrets.flatMap((secret) => [
    secret.trim(),
    secret.trim().replace(/^(?:Bearer|Basic|Token) +/i, ""),
  ]);
  const prints = forms
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .map((secret) => [hintAt(secret, 0), secret.length, digestOf(key, secret)].join(":"));
  return [...new Set(prints)].sort().join(" ");
}

export function ownSecretFinder(key: string, fingerprints: string): (text: string) => Span[] {
  const prints = fingerprints.split(" ").map((print) => {
    const [hint, length, digest] = print.split(":");
    return { hint: Number(hint), length: Number(length), digest };
  });
  const byHint = Map.groupBy(prints, ({ hint }) => hint);
  return (text) => {
    const spans: Span[] = [];
    for (let start = 0; start + MIN_SECRET_LENGTH <= text.length; start++) {
      for (const { length, digest } of byHint.get(hintAt(text, start)) ?? []) {
        if (digestOf(key, text.slice(start, start + length)) === digest) spans.push([start, start + length]);
      }
    }
    return spans;
  };
}
