import { isObject } from "../json/canonical.ts";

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

export function mirroredArguments(schema: unknown, path: string[] = []): MirroredArgument[] {
  if (!isObject(schema) || !isObject(schema.properties)) return [];
  return Object.entries(schema.properties).flatMap(([key, property]) => {
    const name = isObject(property) && property["x-mcp-header"];
    return typeof name === "string" && TOKEN.test(name)
      ? [{ header: `mcp-param-${name.toLowerCase()}`, path: [...path, key] }]
      : mirroredArguments(property, [...path, key]);
  });
}

export function mirrorHeaders(mirrored: MirroredArgument[], args: unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { header, path } of mirrored) {
    const value = path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), args);
    if (["string", "number", "boolean"].includes(typeof value)) headers[header] = headerValue(String(value));
  }
  return headers;
}
