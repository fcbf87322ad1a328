import { type CelInput, celEnv, celMap, isCelError, parse, plan, run } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { Json, JsonObject } from "../json/canonical.ts";
import { EACH } from "../tools/arguments.ts";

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
  const members = new Map(Object.entries(value).map(([key, member]) => [key, celInputOf(member)]));
  // The library's own `has` overlooks a null, and to many servers a null means "clear this".
  return Object.assign(celMap(members), { has: (key: unknown) => members.has(key as string) });
}

function textOf(expr: Expr | undefined): string | undefined {
  const constant = expr?.exprKind.case === "constExpr" ? expr.exprKind.value.constantKind : undefined;
  return constant?.case === "stringValue" ? constant.value : undefined;
}

/** The variables in scope, each with the argument that it stands for, if that can be told. */
type Scope = Map<string, string[] | undefined>;

/** `args.a.b`, `args["a"].b` and `"b" in args.a` all give `[a, b]`. */
function pathOf(expr: Expr | undefined, scope: Scope): string[] | undefined {
  const kind = expr?.exprKind;
  const under = (parent: Expr | undefined, key: string | undefined): string[] | undefined => {
    const path = key === undefined ? undefined : pathOf(parent, scope);
    return path && [...path, key as string];
  };
  if (kind?.case === "identExpr") return scope.get(kind.value.name);
  if (kind?.case === "selectExpr") return under(kind.value.operand, kind.value.field);
  if (kind?.case !== "callExpr") return undefined;
  const [left, right] = kind.value.args;
  if (kind.value.function === "@in") return under(right, textOf(left));
  return kind.value.function === "_[_]" ? under(left, textOf(right) ?? EACH) : undefined;
}

/** Each part of an expression, with the variables that are in scope there. */
function* partsOf(expr: Expr | undefined, scope: Scope): Generator<[Expr, Scope]> {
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
    const range = pathOf(value.iterRange, scope);
    const inner = new Map(scope).set(value.iterVar, range && [...range, EACH]).set(value.accuVar, undefined);
    yield* partsOf(value.iterRange, scope);
    yield* partsOf(value.loopStep, inner);
  }
}

/** The library finds these mistakes only when it evaluates, which would be on the first call. */
function mistakeIn({ exprKind: { case: kind, value } }: Expr, scope: Scope): string | undefined {
  if (kind === "identExpr" && !scope.has(value.name) && !TYPE_NAMES.includes(value.name))
    return `"${value.name}" is not defined. Arguments are written as args.${value.name}, and text in quotes.`;
  if (kind !== "callExpr" || !/^[a-z]/i.test(value.function)) return undefined;
  const forms = [...(ENV.funcs.find(value.function) ?? [])];
  if (forms.length === 0) return `CEL has no function "${value.function}".`;
  if (!forms.some((form) => !form.target === !value.target && form.arguments.length === value.args.length))
    return `"${value.function}" does not take ${value.args.length} arguments when it is called this way.`;
  const pattern = value.function === "matches" ? textOf(value.args.at(-1)) : undefined;
  const tried = pattern === undefined ? undefined : run('"".matches(pattern)', { pattern });
  return isCelError(tried) ? `${tried.message}.` : undefined;
}

/** False for what can be seen to be no condition: a number, text, a list, a sum. */
function mayBeCondition({ exprKind: { case: kind, value } }: Expr): boolean {
  if (kind === "constExpr") return value.constantKind.case === "boolValue";
  if (kind !== "callExpr") return kind === "selectExpr" || kind === "comprehensionExpr";
  const forms = [...(ENV.funcs.find(value.function) ?? [])];
  return forms.length === 0 || forms.some(({ result }) => ["bool", "dyn"].includes(result.name));
}

export function compileCondition(source: string): Result<Condition> {
  const invalid = (why: string): Result<Condition> => refuse("validation_failed", "invalid_rule", why);
  try {
    const { expr } = parse(source);
    const parts = [...partsOf(expr, new Map([["args", []]]))];
    const mistake = parts.map((part) => mistakeIn(...part)).find(Boolean);
    if (mistake) return invalid(mistake);
    if (!mayBeCondition(expr)) return invalid("a condition must give true or false.");
    const evaluate = plan(ENV, expr);
    return ok({
      paths: parts.map((part) => pathOf(...part) ?? []).filter((path) => path.length > 0),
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
