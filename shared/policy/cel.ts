import { type CelInput, celEnv, isCelError, parse, plan, run } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { Json, JsonObject } from "../json/canonical.ts";

type Expr = ReturnType<typeof parse>["expr"];

const ENV = celEnv({ funcs: strings });
const TYPE_NAMES = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

export interface Condition {
  /** The arguments that it names, each as its path under `args`. */
  paths: string[][];
  /** True or false, or else the reason why it is neither. */
  test(input: CelInput): boolean | string;
}

/** Objects become maps: the library would take one with a `$typeName` for a message, and unwrap it. */
export function celInputOf(value: Json | JsonObject): CelInput {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(celInputOf);
  return new Map(Object.entries(value).map(([key, member]) => [key, celInputOf(member)]));
}

function textOf(expr: Expr | undefined): string | undefined {
  const constant = expr?.exprKind.case === "constExpr" ? expr.exprKind.value.constantKind : undefined;
  return constant?.case === "stringValue" ? constant.value : undefined;
}

/** `args.a.b`, `args["a"].b` and `"b" in args.a` all give `[a, b]`. */
function pathOf(expr: Expr | undefined): string[] | undefined {
  const kind = expr?.exprKind;
  const under = (parent: Expr | undefined, key: string | undefined): string[] | undefined => {
    const path = key === undefined ? undefined : pathOf(parent);
    return path && [...path, key as string];
  };
  if (kind?.case === "identExpr") return kind.value.name === "args" ? [] : undefined;
  if (kind?.case === "selectExpr") return under(kind.value.operand, kind.value.field);
  if (kind?.case !== "callExpr") return undefined;
  const [left, right] = kind.value.args;
  if (kind.value.function === "@in") return under(right, textOf(left));
  return kind.value.function === "_[_]" ? under(left, textOf(right)) : undefined;
}

/** Each part of an expression, with the variables that are in scope there. */
function* partsOf(expr: Expr | undefined, scope: string[]): Generator<[Expr, string[]]> {
  if (!expr) return;
  yield [expr, scope];
  const { case: kind, value } = expr.exprKind;
  if (kind === "selectExpr") yield* partsOf(value.operand, scope);
  if (kind === "callExpr") for (const part of [value.target, ...value.args]) yield* partsOf(part, scope);
  if (kind === "listExpr") for (const part of value.elements) yield* partsOf(part, scope);
  if (kind === "structExpr") {
    for (const { keyKind, value: member } of value.entries) {
      if (keyKind.case === "mapKey") yield* partsOf(keyKind.value, scope);
      yield* partsOf(member, scope);
    }
  }
  if (kind === "comprehensionExpr") {
    yield* partsOf(value.iterRange, scope);
    yield* partsOf(value.loopStep, [...scope, value.iterVar, value.accuVar]);
  }
}

/** The library finds these mistakes only when it evaluates, which would be on the first call. */
function mistakeIn({ exprKind: { case: kind, value } }: Expr, scope: string[]): string | undefined {
  if (kind === "identExpr" && !scope.includes(value.name) && !TYPE_NAMES.includes(value.name))
    return `"${value.name}" is not defined. Arguments are written as args.${value.name}, and text in quotes.`;
  if (kind !== "callExpr" || !/^[a-z]/i.test(value.function)) return undefined;
  if (!ENV.funcs.find(value.function)) return `CEL has no function "${value.function}".`;
  const pattern = value.function === "matches" ? textOf(value.args.at(-1)) : undefined;
  const tried = pattern === undefined ? undefined : run('"".matches(pattern)', { pattern });
  return isCelError(tried) ? `${tried.message}.` : undefined;
}

export function compileCondition(source: string): Result<Condition> {
  const invalid = (why: string): Result<Condition> => refuse("validation_failed", "invalid_rule", why);
  try {
    const { expr } = parse(source);
    const parts = [...partsOf(expr, ["args"])];
    const mistake = parts.map((part) => mistakeIn(...part)).find(Boolean);
    if (mistake) return invalid(mistake);
    const evaluate = plan(ENV, expr);
    return ok({
      paths: parts.map(([part]) => pathOf(part) ?? []).filter((path) => path.length > 0),
      test(args) {
        const value = evaluate({ args });
        if (typeof value === "boolean") return value;
        return isCelError(value) ? value.message : "it gives neither true nor false";
      },
    });
  } catch (error) {
    return invalid(`this is not valid CEL: ${String((error as Error).message).replace("<input>:", "at ")}.`);
  }
}
