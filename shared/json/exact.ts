import { ok, type Result, refuse } from "../errors/result.ts";

const MAX_NESTING = 64;

/** Only a number this long, or with such an exponent, can change on its way through a double. */
const MAY_ROUND = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;
const MAY_HOLD_SURROGATE = /\\u[dD][89a-fA-F]/;

/** A decimal's significant digits and exponent, so that `1.50` and `15e-1` compare equal. */
function decimalValue(literal: string): string {
  const [, whole = "", fraction = "", exponent = "0"] = /^-?(\d+)\.?(\d*)(?:e(.+))?$/i.exec(literal) ?? [];
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return end === 0 ? "0" : `${digits.slice(0, end)}e${Number(exponent) + digits.length - fraction.length}`;
}

function survives(value: number, literal: string): boolean {
  if (/^-?\d{16,}$/.test(literal)) return String(value) === literal;
  return Number.isFinite(value) && decimalValue(String(value)) === decimalValue(literal);
}

/** Parses JSON so that `JSON.stringify` gives every number back with the digits it came with. */
export function parseKeepingDigits(text: string): unknown {
  if (!MAY_ROUND.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key: string, value: unknown, { source = "" }: { source?: string }) =>
    typeof value === "number" && !survives(value, source) ? JSON.rawJSON(source) : value,
  );
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => nestsDeeperThan(member, levels - 1));
}

function inexactness(text: string): string | undefined {
  if (!MAY_ROUND.test(text) && !MAY_HOLD_SURROGATE.test(text)) return undefined;
  let problem: string | undefined;
  JSON.parse(text, (key: string, value: unknown, { source = "" }: { source?: string }) => {
    const name = (): string => JSON.stringify(key.slice(0, 80));
    if (typeof value === "number" && !survives(value, source)) {
      problem ??= `The number ${source.slice(0, 80)} in ${name()} cannot be carried exactly. Send it as a string.`;
    } else if (!key.isWellFormed() || (typeof value === "string" && !value.isWellFormed())) {
      problem ??= `The text in ${name()} holds half of a surrogate pair, so it is not valid Unicode.`;
    }
    return value;
  });
  return problem;
}

const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/**
 * Parses what an agent sent. The owner must approve, and the upstream receive, exactly that, so `exact`
 * names any value that would be altered on the way. `value` then serves only to address the refusal.
 */
export function parseExact(bytes: Uint8Array): { value: unknown; exact: Result } {
  let text: string;
  let value: unknown;
  try {
    text = UTF8.decode(bytes);
    value = JSON.parse(text);
  } catch {
    return {
      value,
      exact: refuse("validation_failed", "malformed_json", "The request body is not JSON in UTF-8."),
    };
  }
  const problem = nestsDeeperThan(value, MAX_NESTING)
    ? `The request is nested more than ${MAX_NESTING} levels deep.`
    : inexactness(text);
  return { value, exact: problem ? refuse("validation_failed", "inexact_value", problem) : ok(null) };
}
