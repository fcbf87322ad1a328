import { type Schema, Validator } from "@cfworker/json-schema";
import { ok, type Result, refuse } from "../errors/result.ts";
import { describeProblems } from "../errors/validate.ts";
import type { JsonObject } from "../json/canonical.ts";

export type ArgumentCheck = (args: JsonObject) => Result;

/** A schema that cannot be evaluated accepts nothing. */
export function argumentCheck(inputSchema: JsonObject): ArgumentCheck {
  let validator: Validator | undefined;
  return (args) => {
    try {
      const draft = String(inputSchema.$schema).includes("draft-07") ? "7" : "2020-12";
      // The validator annotates the schema that it is given.
      validator ??= new Validator(structuredClone(inputSchema) as Schema, draft);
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
