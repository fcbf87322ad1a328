import type * as z from "zod";
import { ok, type Result, refuse } from "./result.ts";

const MAX_PROBLEMS_NAMED = 5;
const MAX_MESSAGE_LENGTH = 1000;

export function describeProblems(problems: string[]): string {
  return problems.slice(0, MAX_PROBLEMS_NAMED).join("; ").slice(0, MAX_MESSAGE_LENGTH);
}

export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown): Result<z.output<Schema>> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return ok(parsed.data);
  const problems = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join(".")}: ${message}` : message,
  );
  return refuse("validation_failed", "invalid_input", describeProblems(problems));
}
