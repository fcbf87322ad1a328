import { closest, distance } from "fastest-levenshtein";

/** The end of a message about an unknown word: the nearest known one, or else the choices. */
export function suggest(typed: string, known: readonly string[]): string {
  if (known.length === 0) return "None is defined.";
  const nearest = closest(typed.toLowerCase(), known);
  const isNear = distance(typed.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, typed.length / 3);
  return isNear ? `Did you mean "${nearest}"?` : `Use one of: ${known.join(", ")}.`;
}
