import type { FC } from "hono/jsx";
import { reveal } from "../../../shared/calls/summary.ts";

const LINE_CLASSES: Record<string, string> = { "+": "good", "-": "bad", "@": "muted" };

/** A unified diff, as text. */
export const Diff: FC<{ patch: string }> = ({ patch }) => (
  <pre class="diff">
    {reveal(patch)
      .split("\n")
      .map((line) => (
        <span class={LINE_CLASSES[line.charAt(0)]}>{`${line}\n`}</span>
      ))}
  </pre>
);
