import type { JsonObject } from "../json/canonical.ts";
import type { Problem } from "../manifest/fields.ts";
import { suggest } from "../manifest/suggest.ts";
import { EACH, membersAt } from "../tools/arguments.ts";

/** The arguments that an entry names: those that are fixed, and for each rule those that it reads. */
interface Named {
  fixed: string[];
  rules: string[][][];
}

function forbidden(schema: JsonObject, path: string[]): string | undefined {
  const { names, isClosed } = membersAt(schema, path.slice(0, -1));
  const name = path.at(-1) ?? "";
  if (!isClosed || name === EACH || names.includes(name)) return undefined;
  return `the tool has no argument "${path.join(".")}". ${suggest(name, names)}`;
}

/** Where an entry names an argument that the tool's schema forbids. Such a rule would guard nothing. */
export function misfits({ fixed, rules }: Named, schema: JsonObject): Problem[] {
  const problems = [
    ...fixed.map((name) => ({ path: ["fixed", name], message: forbidden(schema, [name]) })),
    ...rules.map((paths, index) => ({
      path: ["rules", index, "when"],
      message: paths.map((path) => forbidden(schema, path)).find(Boolean),
    })),
  ];
  return problems.flatMap(({ path, message }) => (message ? [{ path, message }] : []));
}
