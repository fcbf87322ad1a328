import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type * as z from "zod";
import { isObject } from "../../shared/json/canonical.ts";
import type { Problem } from "../../shared/manifest/fields.ts";
import { EnvironmentSettings, Manifest, type ManifestInput } from "../../shared/manifest/manifest.ts";
import { manifestProblems } from "../../shared/manifest/problems.ts";
import { suggest } from "../../shared/manifest/suggest.ts";
import { CliError } from "../command.ts";

export interface ParsedManifest {
  manifest: Manifest;
  /** As written, with the environment's overrides applied and no defaults filled in. */
  input: ManifestInput;
}

type Issue = z.core.$ZodRawIssue;

/** zod's messages, in the words of someone editing YAML. */
function explain(issue: Issue): string | undefined {
  if (issue.code === "unrecognized_keys") {
    const shape = (issue.inst as Partial<z.ZodObject>).shape;
    const known = shape
      ? Object.keys(shape)
      : ((issue.inst as z.ZodRecord).keyType as z.ZodEnum).options.map(String);
    return issue.keys.map((key) => `unknown key. ${suggest(key, known)}`).join("\n");
  }
  if (issue.code === "invalid_key") return `this name will not do: ${issue.issues[0]?.message}`;
  if (issue.input === undefined) return "this key is required. Add it.";
  if (issue.code === "invalid_value") {
    return `${JSON.stringify(issue.input)} is not allowed here. ${suggest(String(issue.input), issue.values.map(String))}`;
  }
  if (issue.code !== "invalid_type") return undefined;
  const expected = {
    object: "keys and values",
    record: "keys and values",
    array: "a list, like [a, b]",
    boolean: "true or false",
  }[issue.expected as string];
  return `expected ${expected ?? `a ${issue.expected}`} here.`;
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code !== "unrecognized_keys") return [issue];
  const messages = issue.message.split("\n");
  return issue.keys.map((key, index) => ({
    path: [...issue.path, key],
    message: messages[index] ?? issue.message,
  }));
}

/** Where the deepest existing part of a path is written, and how deep that is. */
function locate(document: Document, path: PropertyKey[]): { offset: number; depth: number } {
  let node: unknown = document.contents;
  const found = { offset: 0, depth: 0 };
  for (const part of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(part))
      : undefined;
    const marker = pair ? pair.key : isSeq(node) ? node.items[Number(part)] : undefined;
    if (!isNode(marker)) break;
    Object.assign(found, { offset: marker.range?.[0] ?? 0, depth: found.depth + 1 });
    node = pair ? pair.value : marker;
  }
  return found;
}

function overridden(base: unknown, override: unknown): unknown {
  if (!isObject(base) || !isObject(override)) return override;
  const changed = Object.entries(override).map(([key, value]) => [key, overridden(base[key], value)]);
  return { ...base, ...Object.fromEntries(changed) };
}

function forEnvironment(written: unknown, environment: string): unknown {
  const entry = isObject(written) && isObject(written.environments) && written.environments[environment];
  if (!isObject(entry)) return written;
  const overrides = Object.entries(entry).filter(([key]) => !(key in EnvironmentSettings.shape));
  return overridden(written, Object.fromEntries(overrides));
}

/** Each mistake is reported with its file, line and key, and what to do about it. */
export function parseManifest(text: string, file: string, environment: string): ParsedManifest {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), {
    lineCounter,
    prettyErrors: false,
    merge: true,
  });
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const [syntax] = document.errors;
  if (syntax) throw new CliError(`${at(syntax.pos[0])}: this is not valid YAML. ${syntax.message}.`);

  const input = forEnvironment(document.toJS() ?? {}, environment);
  const parsed = Manifest.safeParse(input, { error: explain });
  const problems = parsed.success ? manifestProblems(parsed.data) : parsed.error.issues.flatMap(problemsOf);
  if (parsed.success && problems.length === 0)
    return { manifest: parsed.data, input: input as ManifestInput };

  const lines = problems.map(({ path, message }) => {
    const [base, override] = [
      locate(document, path),
      locate(document, ["environments", environment, ...path]),
    ];
    const { offset } = override.depth > 2 && override.depth - 2 >= base.depth ? override : base;
    return `${at(offset)}: ${path.join(".") || "the manifest"}: ${message}`;
  });
  throw new CliError(lines.join("\n"));
}
