import { html } from "hono/html";
import { createContext, type FC, useContext } from "hono/jsx";
import { reveal } from "../../../shared/calls/summary.ts";

const LONGEST_RENDERED_AT_ONCE = 1000;

/** By code point, so that no slice ends inside a character. */
const SLICE = /.{1,32768}/gsu;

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
    for (const [slice] of texts[Number(part)]?.matchAll(SLICE) ?? []) {
      yield encoder.encode(String(await html`${reveal(slice)}`));
    }
  }
}
