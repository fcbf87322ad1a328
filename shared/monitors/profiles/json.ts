import { isObject } from "../../json/canonical.ts";
import { parseKeepingDigits } from "../../json/exact.ts";
import { Unreadable } from "../failure.ts";
import type { Reading } from "../monitor.ts";
import { MAX_DATA_DEPTH, NodeBudget, nothingSelected, tooComplex, tooDeep } from "./limits.ts";

/** Indenting multiplies the size of a deep document. */
const MAX_INDENTATION = 4_000_000;

/** Measures before anything is built. */
export function requireBoundedJson(json: string): void {
  const budget = new NodeBudget();
  let depth = 0;
  let indentation = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === "\\") at++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === "]" || character === "}") depth--;
    else if (character === "[" || character === "{" || character === ",") {
      if (character !== "," && ++depth > MAX_DATA_DEPTH) throw tooDeep(MAX_DATA_DEPTH);
      indentation += depth;
      if (indentation > MAX_INDENTATION) throw tooComplex();
      budget.spend();
    }
  }
}

/** A number that keeps its digits is an object too, but one without a prototype. */
function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) !== null;
}

type Place = [holder: Record<string, unknown>, key: string];

/** The places that a JSON Pointer names. `*` stands for every key or index. */
function placesOf(root: Place, pointer: string): Place[] {
  let places = [root];
  for (const token of pointer.split("/").slice(1)) {
    const wanted = token.replaceAll("~1", "/").replaceAll("~0", "~");
    places = places.flatMap(([holder, key]): Place[] => {
      const value = holder[key];
      if (!isContainer(value)) return [];
      const keys = token === "*" ? Object.keys(value) : [wanted].filter((name) => Object.hasOwn(value, name));
      return keys.map((name) => [value, name]);
    });
  }
  return places;
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isObject(value) || !isContainer(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)));
}

function parse(json: string): unknown {
  requireBoundedJson(json);
  try {
    return parseKeepingDigits(json);
  } catch {
    throw new Unreadable("malformed", "The content is not JSON.");
  }
}

/** The document with its keys sorted and one value on each line. Long numbers keep their digits. */
export function jsonText(json: string, { select, ignore }: Reading): string {
  const root: Place = [{ document: parse(json) }, "document"];
  for (const [holder, key] of ignore.flatMap((pointer) => placesOf(root, pointer)))
    Reflect.deleteProperty(holder, key);
  const places = select.length > 0 ? select.flatMap((pointer) => placesOf(root, pointer)) : [root];
  if (places.length === 0) throw nothingSelected();
  return places.map(([holder, key]) => JSON.stringify(holder[key], withSortedKeys, 2)).join("\n");
}
