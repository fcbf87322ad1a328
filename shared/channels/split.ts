const graphemes = new Intl.Segmenter();

/** Where to cut a text of which only `fits` UTF-16 units have room: at the best break in the later half. */
function cutAt(text: string, fits: number): number {
  const head = text.slice(0, fits);
  for (const gap of ["\n\n", "\n", " "]) {
    const at = head.lastIndexOf(gap);
    if (at >= fits / 2) return at + gap.length;
  }
  // A pile of combining marks can be longer than a whole message. That one is cut between code points.
  return graphemes.segment(text.slice(0, fits + 2)).containing(fits)?.index || fits;
}

/** Parts of at most `maxBytes` of UTF-8, of whole characters, that join to give the text again. */
export function splitText(text: string, maxBytes: number): string[] {
  const room = new Uint8Array(maxBytes);
  const encoder = new TextEncoder();
  const parts: string[] = [];
  for (let start = 0; start < text.length; ) {
    const ahead = text.slice(start, start + maxBytes + 2);
    const { read } = encoder.encodeInto(ahead, room);
    const length = read === ahead.length ? read : cutAt(ahead, read);
    parts.push(ahead.slice(0, length));
    start += length;
  }
  return parts;
}
