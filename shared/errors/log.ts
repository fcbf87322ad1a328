/** Logs where an exception came from, but not its message, which may quote what was being handled. */
export function logFailure(during: string, error: unknown): void {
  const { name = "Error", stack = "" } = error instanceof Error ? error : {};
  const frames = stack.split("\n").filter((line) => /^ {4}at .*:\d+:\d+\)?$/.test(line));
  console.error(`${during} failed: ${name}\n${frames.slice(0, 6).join("\n")}`);
}
