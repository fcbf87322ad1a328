import type { Json, JsonObject } from "../json/canonical.ts";
import { reveal } from "../text/reveal.ts";

/** Longer than any email address, so that a recipient is always shown whole. */
const MAX_VALUE_LENGTH = 260;
const MAX_FIELDS = 20;

/** On one line, so that a value cannot pose as another field or as our own words. */
function quoted(value: Json): string {
  if (typeof value !== "string" || value.length <= MAX_VALUE_LENGTH) return reveal(JSON.stringify(value));
  const shown = value.slice(0, MAX_VALUE_LENGTH).replace(/[\ud800-\udbff]$/, "");
  return `${reveal(JSON.stringify(shown))}… (${value.length - shown.length} more characters not shown)`;
}

export type Field = [path: string, value: Json];

/** Every value that holds no other, under a path like `message.to[0]`. */
export function* fieldsOf(value: Json, path = ""): Generator<Field> {
  const members = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (members.length === 0 && path !== "") yield [path, value];
  for (const [key, member] of members) {
    const name = /^[\w-]{1,64}$/.test(key) ? key : quoted(key);
    yield* fieldsOf(
      member,
      Array.isArray(value) ? `${path}[${key}]` : path === "" ? name : `${path}.${name}`,
    );
  }
}

/** What the owner reads. Our code writes it from the arguments that would be sent; the model has no say. */
export function summarize(workload: string, tool: string, args: JsonObject, sentence?: string): string {
  const heading = `${workload} asks to run ${tool}`;
  if (sentence) return `${heading}\n${reveal(sentence)}`;
  // Each argument gets its turn before a long list gets a second, so that padding cannot push one out.
  const all = Object.entries(args).flatMap(([key, value]) =>
    [...fieldsOf({ [key]: value })].map((field, turn) => ({ field, turn })),
  );
  const shown = new Set(all.toSorted((a, b) => a.turn - b.turn).slice(0, MAX_FIELDS));
  const lines = all
    .filter((entry) => shown.has(entry))
    .map(({ field: [path, value] }) => `${path.slice(0, MAX_VALUE_LENGTH).toWellFormed()}: ${quoted(value)}`);
  if (all.length > shown.size) lines.push(`(${all.length - shown.size} more values not shown)`);
  return [heading, ...lines].join("\n");
}
