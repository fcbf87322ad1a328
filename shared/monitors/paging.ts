const PAGE_LENGTH = 20_000;

export interface TextPage {
  text: string;
  offset: number;
  /** Null on the last page. */
  next_offset: number | null;
  total_length: number;
}

/** Offsets count UTF-16 code units, and a page never starts or ends inside a character. */
export function pageOf(whole: string, asked: number): TextPage {
  const snapped = (at: number): number =>
    Math.min((whole.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at, whole.length);
  const offset = snapped(asked);
  const end = snapped(offset + PAGE_LENGTH);
  return {
    text: whole.slice(offset, end),
    offset,
    next_offset: end < whole.length ? end : null,
    total_length: whole.length,
  };
}
