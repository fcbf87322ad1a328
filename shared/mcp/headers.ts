import { isObject } from "../json/canonical.ts";

const MARK = "x-mcp-header";
const MIRRORED_TYPES: unknown[] = ["string", "integer", "boolean"];
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const PLAIN = /^[!-~](?:[ -~]*[!-~])?$/;

/** An argument that the 2026 revision repeats in a header, for whatever routes the request. */
export interface MirroredArgument {
  header: string;
  path: string[];
}

/** Any text as a header's value: in Base64, unless HTTP would carry it unchanged. */
export function headerValue(text: string): string {
  const isPlain = PLAIN.test(text) && !text.startsWith("=?base64?");
  return isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

function marksIn(schema: unknown, path: string[]): { name: unknown; type: unknown; path: string[] }[] {
  if (!isObject(schema)) return [];
  const inner = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return [
    ...(MARK in schema ? [{ name: schema[MARK], type: schema.type, path }] : []),
    ...inner.flatMap(([key, property]) => marksIn(property, [...path, key])),
  ];
}

/** Nothing, if a mark breaks the protocol's rules. A client must then leave the tool alone. */
export function mirroredArguments(schema: unknown): MirroredArgument[] | undefined {
  const mirrored = new Map<string, string[]>();
  for (const { name, type, path } of marksIn(schema, [])) {
    if (typeof name !== "string" || !TOKEN.test(name) || !MIRRORED_TYPES.includes(type)) return undefined;
    const header = `mcp-param-${name.toLowerCase()}`;
    if (mirrored.has(header)) return undefined;
    mirrored.set(header, path);
  }
  return [...mirrored].map(([header, path]) => ({ header, path }));
}

export function mirrorHeaders(mirrored: MirroredArgument[], args: unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { header, path } of mirrored) {
    const value = path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), args);
    if (["string", "number", "boolean"].includes(typeof value)) headers[header] = headerValue(String(value));
  }
  return headers;
}
