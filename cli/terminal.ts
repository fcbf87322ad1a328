import { reveal } from "../shared/text/reveal.ts";

/** Aligned columns. Cells may hold an agent's text, so control characters are spelled out. */
export function table(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return rows
    .map((row) =>
      reveal(
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd(),
      ),
    )
    .join("\n");
}

export function indent(text: string): string {
  return text.replace(/^/gm, "  ");
}

/** One word of a shell command that the user will paste. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Progress goes to standard error, so that standard output holds only the result. */
export function progress(line: string): void {
  console.error(line);
}

const BAR_WIDTH = 24;

/** Redraws one line on a terminal, and writes nothing elsewhere. */
export function progressBar(label: string, done: number, total: number): void {
  if (!process.stderr.isTTY) return;
  const filled = Math.min(Math.round((BAR_WIDTH * done) / Math.max(total, 1)), BAR_WIDTH);
  process.stderr.write(
    `\r\x1b[K${label} ${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ${done}/${total}${done >= total ? "\n" : ""}`,
  );
}
