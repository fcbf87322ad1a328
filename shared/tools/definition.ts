import { hashJson } from "../crypto/hash.ts";
import type { Result } from "../errors/result.ts";
import { canonicalJson, isObject, type Json, type JsonObject } from "../json/canonical.ts";
import type { Risk } from "../policy/policy.ts";
import type { Connector, ToolDefinition } from "./connector.ts";

/** A pin's row holds two definitions, and at most 2 MB. */
export const MAX_DEFINITION_BYTES = 900 * 1024;
const MAX_SCHEMA_NESTING = 100;

export interface Offered extends ToolDefinition {
  /** The risk that the upstream claims. It informs `tools import`, and never a decision. */
  hint?: Risk;
}

/** A connector to something that we did not write. */
export interface UpstreamConnector extends Connector {
  /** What it offers now, or what it offers of the `wanted` names. */
  definitions(wanted?: string[]): Promise<Result<Offered[]>>;
  /** Like `ping`, but from a new handshake. */
  identify(): Promise<Result<{ name?: string; version?: string }>>;
  /** Hears for a while whether its tools change. */
  listen(): void;
  close(): Promise<void>;
}

/** Plain, well-formed JSON, which can be hashed and can cross RPC. It throws if nested too deeply. */
function plain(value: unknown, levels: number): Json {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value !== "object" || value === null) return value as Json;
  if (levels === 0) throw new RangeError("nested too deeply");
  if (Array.isArray(value)) return value.map((item) => plain(item, levels - 1));
  // A number that kept its digits, such as the 64-bit bound that Go and Rust servers put on integers.
  if (Object.getPrototypeOf(value) === null) return Number(JSON.stringify(value));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.toWellFormed(), plain(item, levels - 1)]),
  );
}

/** What an upstream listed, in the one form that we pin. There is none if it is beyond the limits. */
export function definitionOf(name: string, listed: Record<string, unknown>): ToolDefinition | undefined {
  try {
    const definition = {
      name,
      description: typeof listed.description === "string" ? listed.description.toWellFormed() : "",
      inputSchema: plain(
        isObject(listed.inputSchema) ? listed.inputSchema : { type: "object" },
        MAX_SCHEMA_NESTING,
      ),
    };
    const text = JSON.stringify(definition);
    return name.isWellFormed() && Buffer.byteLength(text) <= MAX_DEFINITION_BYTES
      ? JSON.parse(text)
      : undefined;
  } catch {
    return undefined;
  }
}

/** The order of a schema's keys is no part of it. */
export function definitionHash({ name, description, inputSchema }: ToolDefinition): string {
  return hashJson({ name, description, inputSchema });
}

/** A definition as lines that the owner can compare. */
export function definitionText({ description, inputSchema }: ToolDefinition): string {
  const schema = JSON.stringify(JSON.parse(canonicalJson(inputSchema)), null, 2);
  return `Description:\n${description.replace(/^/gm, "  ")}\nArguments:\n${schema}`;
}

/** `x-mcp-header` asks for a header on the request to the upstream. That is ours to send, not the agent's. */
function withoutHeaderMarks(schema: Json): Json {
  if (!isObject(schema)) return schema;
  const { "x-mcp-header": _, ...rest } = schema;
  if (!isObject(rest.properties)) return rest;
  const properties = Object.entries(rest.properties).map(([name, inner]) => [
    name,
    withoutHeaderMarks(inner),
  ]);
  return { ...rest, properties: Object.fromEntries(properties) };
}

/** The schema that agents see: without the `hidden` arguments, and in the shape that every client accepts. */
export function publishedSchema(schema: JsonObject, hidden: string[]): JsonObject {
  // Clients check each tool's outline, and one that fails costs them the whole list.
  const { properties, required, ...rest } = withoutHeaderMarks(schema) as JsonObject;
  const published: JsonObject = { ...rest, type: "object" };
  if (isObject(properties)) {
    const shown = Object.entries(properties).filter(([name]) => !hidden.includes(name));
    published.properties = Object.fromEntries(
      shown.map(([name, property]) => [
        name,
        isObject(property) ? property : property === false ? { not: {} } : {},
      ]),
    ) as JsonObject;
  }
  if (Array.isArray(required))
    published.required = required.filter((name) => typeof name === "string" && !hidden.includes(name));
  return published;
}
