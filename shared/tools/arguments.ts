import { type Schema, type SchemaDraft, Validator } from "@cfworker/json-schema";
import { ok, type Result, refuse } from "../errors/result.ts";
import { describeProblems } from "../errors/validate.ts";
import { isObject, type JsonObject } from "../json/canonical.ts";

type ArgumentCheck = (args: JsonObject) => Result;

const DRAFTS: [mark: RegExp, draft: SchemaDraft][] = [
  [/draft-04/, "4"],
  [/draft-0[67]/, "7"],
  [/2019-09/, "2019-09"],
];

/** A group that repeats, with a repeat or a choice inside it. Matching one can take exponential time. */
function mayBacktrack(pattern: string): boolean {
  const bare = pattern.replace(/\\./g, "x").replace(/\[[^\]]*\]/g, "x");
  const isAmbiguous = [false];
  for (const [index, character] of [...bare].entries()) {
    if (character === "(") isAmbiguous.push(false);
    const inner = character === ")" && isAmbiguous.pop();
    if (inner && /[*+{]/.test(bare.charAt(index + 1))) return true;
    if (inner || "*+{|".includes(character)) isAmbiguous[isAmbiguous.length - 1] = true;
  }
  return false;
}

/** Patterns in another language's dialect, and those that could stall the Ledger, are left to the upstream. */
function isOursToCheck(pattern: string): boolean {
  try {
    return new RegExp(pattern, "u") && !mayBacktrack(pattern);
  } catch {
    return false;
  }
}

function validatorOf({ $schema, ...schema }: JsonObject): Validator {
  const draft = DRAFTS.find(([mark]) => mark.test(String($schema)))?.[1] ?? "2020-12";
  // A copy in any case, because the validator annotates the schema that it is given.
  const copy: Schema = JSON.parse(JSON.stringify(schema), (key, value) =>
    key === "pattern" && typeof value === "string" && !isOursToCheck(value) ? undefined : value,
  );
  // `format` is a note to the reader, and servers differ on what they take for a URI or a date.
  return new Validator(copy, { draft, formatAssertions: false });
}

/** A schema that cannot be evaluated accepts nothing. */
export function argumentCheck(inputSchema: JsonObject): ArgumentCheck {
  let validator: Validator | undefined;
  return (args) => {
    try {
      validator ??= validatorOf(inputSchema);
      const { valid, errors } = validator.validate(args);
      if (valid) return ok(null);
      const problems = errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
      return refuse(
        "validation_failed",
        "invalid_arguments",
        `Invalid arguments. ${describeProblems(problems)}`,
      );
    } catch {
      return refuse("validation_failed", "unusable_schema", "This tool's own schema cannot be evaluated.");
    }
  };
}

/** Follows references within the schema, a few deep. */
function resolved(schema: unknown, root: JsonObject): unknown {
  let current = schema;
  for (let hop = 0; hop < 8 && isObject(current) && !current.properties; hop++) {
    if (typeof current.$ref !== "string" || !current.$ref.startsWith("#/")) break;
    const keys = current.$ref.split("/").slice(1);
    current = keys.reduce<unknown>((parent, key) => (isObject(parent) ? parent[key] : undefined), root);
  }
  return current;
}

/** In a path: any member of a list. */
export const EACH = "*";

/** The members that a schema names for the object at `path`, and whether it forbids all others. */
export function membersAt(root: JsonObject, path: string[]): { names: string[]; isClosed: boolean } {
  let schema = resolved(root, root);
  for (const key of path) {
    const { items, properties } = isObject(schema) ? schema : {};
    schema = resolved(key === EACH ? items : isObject(properties) && properties[key], root);
  }
  if (!isObject(schema)) return { names: [], isClosed: false };
  return {
    names: Object.keys(isObject(schema.properties) ? schema.properties : {}),
    isClosed: schema.additionalProperties === false && schema.patternProperties === undefined,
  };
}
