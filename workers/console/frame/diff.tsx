import type { FC } from "hono/jsx";
import { Text } from "./text.tsx";

const LINE_CLASSES: Record<string, string> = { "+": "good", "-": "bad", "@": "muted" };

/** Past this many runs of like lines, the rest is shown without colour. */
const MAX_RUNS = 4000;

const UNIFIED = /^(?:--- .*\n\+\+\+ .*\n)?@@ -\d|^diff --git /m;

/** `textDiff` gives texts that are too unlike to compare as one removal and one addition, with no header. */
export function isDiff(text: string): boolean {
  return UNIFIED.test(text) || (text.startsWith("-") && text.includes("\n+") && !/\n[^+-]/.test(text));
}

function runsOf(patch: string): { tone?: string; text: string }[] {
  const runs = [];
  let start = 0;
  while (start < patch.length && runs.length < MAX_RUNS) {
    const tone = LINE_CLASSES[patch.charAt(start)];
    let end = start;
    do end = patch.indexOf("\n", end) + 1 || patch.length;
    while (end < patch.length && LINE_CLASSES[patch.charAt(end)] === tone);
    runs.push({ tone, text: patch.slice(start, end) });
    start = end;
  }
  return start < patch.length ? [...runs, { text: patch.slice(start) }] : runs;
}

/** A unified diff, as text. */
export const Diff: FC<{ patch: string }> = ({ patch }) => (
  <pre class="diff">
    {runsOf(patch).map(({ tone, text }) => (
      <span class={tone}>
        <Text value={text} />
      </span>
    ))}
  </pre>
);
