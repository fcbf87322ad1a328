/** A reply repeats the thread below it. Hermes already has that. */
export function withoutQuote(text: string): string {
  const lines = text.trimEnd().split(/\r?\n/);
  const end = lines.findLastIndex((line) => line.trim() !== "" && !line.startsWith(">")) + 1;
  const isIntroduced =
    end < lines.length && lines[end - 1]?.trimEnd().endsWith(":") && /\d/.test(lines[end - 1] ?? "");
  return lines
    .slice(0, isIntroduced && end > 1 ? end - 1 : end)
    .join("\n")
    .trim();
}
