import type { Span } from "../../transcripts/own-secrets.ts";
import { MASK, redact } from "../../transcripts/redact.ts";
import { findTokens } from "../../transcripts/token-formats.ts";

const MAX_LOG_LENGTH = 100_000;

/** A shorter value would match ordinary words, unless its name says that it is a secret. */
const MIN_VALUE_LENGTH = 6;
const SECRET_NAME = /pass|secret|token|key|pin/i;

const ASSIGNMENT = /^\s*(?:(?:-|export)\s+)?["']?([\w.-]+)["']?\s*[=:](.*)$/s;

/** Every value of an environment counts as a secret, with or without its quotes and comment. */
function valuesOf(assignments: string[]): string[] {
  const values = assignments.flatMap((assignment) => {
    const [, name = "", written = ""] = ASSIGNMENT.exec(assignment) ?? [];
    const value = written.trim();
    const bare = (value.split(" #")[0] ?? "").trim().replace(/^["']|["']$/g, "");
    const forms = [value, bare, JSON.stringify(bare).slice(1, -1), ...bare.split("\n")];
    return forms.filter(({ length }) => length >= (SECRET_NAME.test(name) ? 3 : MIN_VALUE_LENGTH));
  });
  return [...new Set(values)];
}

function* spansOf(value: string, text: string): Generator<Span> {
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length))
    yield [at, at + value.length];
}

/** The end of a log, without its container's environment, tokens of known formats, or URLs with credentials. */
export async function redactLog(log: string, assignments: string[]): Promise<string> {
  const values = valuesOf(assignments);
  const findSecrets = async (text: string): Promise<Span[]> => [
    ...values.flatMap((value) => [...spansOf(value, text)]),
    ...(await findTokens(text)),
  ];
  // Cut between lines, so that no secret is left with only its end.
  const tail = log.length > MAX_LOG_LENGTH ? log.slice(-MAX_LOG_LENGTH).replace(/^.*\n?/, "") : log;
  const lines: string[] = [];
  for (const line of tail.split("\n")) {
    const hasCredentialUrl = /:\\?\/\\?\//.test(line) && (await redact(line, findSecrets, [])) === undefined;
    lines.push(hasCredentialUrl ? MASK : line);
  }
  return (await redact(lines.join("\n"), findSecrets, [])) ?? MASK;
}

/** The first line on which a file holds a token of a known format. Masking it would corrupt the file. */
export async function secretLineOf(text: string): Promise<number | undefined> {
  const starts = (await findTokens(text)).map(([start]) => start).sort((a, b) => a - b);
  return starts.length > 0 ? text.slice(0, starts[0]).split("\n").length : undefined;
}
