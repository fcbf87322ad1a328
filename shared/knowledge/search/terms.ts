import { stemmer } from "stemmer";

const MAX_TERM_LENGTH = 64;
const MAX_QUERY_TERMS = 32;
const MAX_REMEMBERED_STEMS = 100_000;

/** Scripts that put no spaces between words, or that join endings to them. */
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}ー々";
const RUNS = new RegExp(`([${UNSPACED}]+)|[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]+`, "gv");
const ASCII_RUNS = /[a-z0-9]+/g;

/** Letters whose accent Unicode does not take apart. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

/** The words with which English frames a question. They are indexed, and searched if a query has no others. */
const FRAMING = new Set(
  `a about am an and any are as at be been but by can could did do does for from had has have how i if in
   is it me my of on or our please s should so t tell that the their there these they this to was we were
   what when where which who whom why will with would you your`.split(/\s+/),
);

const stems = new Map<string, string>();

function stemOf(word: string): string {
  let stem = stems.get(word);
  if (stem === undefined) {
    if (stems.size >= MAX_REMEMBERED_STEMS) stems.clear();
    stem = stemmer(word.slice(0, MAX_TERM_LENGTH)).toWellFormed();
    stems.set(word, stem);
  }
  return stem;
}

function wordsOf(text: string): string[] {
  if (!/[\u0080-\uffff]/.test(text)) return text.toLowerCase().match(ASCII_RUNS) ?? [];
  const folded = text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]|\u00ad|\ufe0f/g, "")
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN[letter] ?? letter)
    .normalize("NFC");
  return [...folded.matchAll(RUNS)].flatMap(([run, unspaced]) => {
    if (!unspaced) return [run];
    // Each pair stands in for a word. A single Han character is often a word, and a single kana is not.
    const characters = [...run];
    const pairs = characters.slice(1).map((second, at) => characters[at] + second);
    return pairs.length === 0 ? characters : [...pairs, ...(run.match(/\p{sc=Han}/gu) ?? [])];
  });
}

/** What a text is found by: without case, accents or English endings. */
export function termsOf(text: string): string[] {
  return wordsOf(text).map(stemOf);
}

/** No character of a query is syntax. */
export function queryTerms(query: string): string[] {
  const words = wordsOf(query);
  const telling = words.filter((word) => !FRAMING.has(word));
  return [...new Set((telling.length > 0 ? telling : words).map(stemOf))].slice(0, MAX_QUERY_TERMS);
}

/** A chunk's first line is its page's title, which counts three times. */
export function chunkTerms(text: string): string[] {
  const title = termsOf(text.split("\n", 1)[0] ?? "");
  return [...title, ...title, ...termsOf(text)];
}
