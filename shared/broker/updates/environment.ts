import { ok, type Result, refuse } from "../../errors/result.ts";

/** Where a variable's value stands in a stack's environment. Komodo takes `A=b`, `A = "b"` and `- A: b # note`. */
function locate(environment: string, variable: string): Result<[start: number, end: number]> {
  const line = new RegExp(
    `^\\uFEFF?[ \\t]*(?:(?:-|export)[ \\t]*)?["']?${variable}["']?[ \\t]*[=:][ \\t]*["']?([^\\s"']*)`,
    "dgm",
  );
  const [found, ...others] = [...environment.matchAll(line)].map(({ indices }) => indices?.[1]);
  if (found && others.length === 0) return ok(found);
  const problem = found ? "more than once" : "nowhere";
  return refuse("conflict", "pin_unreadable", `The stack's environment sets ${variable} ${problem}.`);
}

export function readVariable(environment: string, variable: string): Result<string> {
  const place = locate(environment, variable);
  return place.ok ? ok(environment.slice(...place.value)) : place;
}

/** Komodo replaces the environment whole, so every other byte is kept. */
export function writeVariable(environment: string, variable: string, value: string): Result<string> {
  const place = locate(environment, variable);
  if (!place.ok) return place;
  const [start, end] = place.value;
  return ok(environment.slice(0, start) + value + environment.slice(end));
}
