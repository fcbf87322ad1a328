import { html } from "hono/html";
import { createContext, type FC, useContext } from "hono/jsx";
import { reveal } from "../../../shared/text/reveal.ts";

const LONGEST_RENDERED_AT_ONCE = 1000;

/** Laying out megabytes at once freezes a browser, so a longer text comes in blocks that it can skip. */
const LONGEST_LAID_OUT_AT_ONCE = 50_000;

/** A slice ends with a line where it can, and never inside a character. */
const SLICE = /.{1,16384}(?:$|(?<=\n))|.{1,16384}/gsu;

/** No text can forge this, because `<` in text is escaped. */
const PLACEHOLDER = /<!--text (\d+)-->/;

/** The long texts of the page that is being rendered. */
export const LongTexts = createContext<string[] | undefined>(undefined);

/**
 * Text from outside, in full, with hidden characters spelled out. Escaping can make it several times
 * longer, so a long one is only noted here, and is escaped slice by slice as the page is sent.
 */
export const Text: FC<{ value: string }> = ({ value }) => {
  const texts = useContext(LongTexts);
  if (!texts || value.length <= LONGEST_RENDERED_AT_ONCE) return html`${reveal(value)}`;
  return html`<!--text ${texts.push(value) - 1}-->`;
};

export async function* withLongTexts(markup: string, texts: string[]): AsyncGenerator<Uint8Array> {
  const encoder = new TextEncoder();
  for (const [index, part] of markup.split(PLACEHOLDER).entries()) {
    if (index % 2 === 0) {
      yield encoder.encode(part);
      continue;
    }
    const text = texts[Number(part)] ?? "";
    for (const [slice] of text.matchAll(SLICE)) {
      const escaped = await html`${reveal(slice)}`;
      yield encoder.encode(
        text.length > LONGEST_LAID_OUT_AT_ONCE ? `<span class="slice">${escaped}</span>` : String(escaped),
      );
    }
  }
}
