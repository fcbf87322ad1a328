import { ok, type Result, refuse } from "../errors/result.ts";
import { isObject, type JsonObject } from "../json/canonical.ts";
import type { Risk } from "../policy/policy.ts";
import type { Outcome } from "../tools/connector.ts";
import { definitionOf, type Offered, type UpstreamConnector } from "../tools/definition.ts";
import type { McpClient } from "./client.ts";
import { type MirroredArgument, mirroredArguments, mirrorHeaders } from "./headers.ts";
import { outcomeOf } from "./outcome.ts";

export { outcomeOf };

const MAX_LIST_PAGES = 1000;

const UNREADABLE_LIST = refuse(
  "connector_unavailable",
  "unreadable_tool_list",
  `The connector's tool list is unreadable, or has more than ${MAX_LIST_PAGES} pages.`,
);
export const IS_EXECUTOR = refuse(
  "upstream_version_unsupported",
  "executor_as_mcp",
  "This server is an Executor, whose own tools run any code. Its connector needs `type: executor`.",
);

function hintOf(annotations: unknown): Risk | undefined {
  if (!isObject(annotations)) return undefined;
  if (annotations.destructiveHint === true && annotations.readOnlyHint !== true) return "high";
  if (annotations.readOnlyHint === true) return "read";
  return annotations.destructiveHint === false ? "low" : undefined;
}

/** A server's tools, or those of them that are `wanted`. One unusable entry costs only itself. */
export async function listTools(client: McpClient, wanted?: string[]): Promise<Result<Offered[]>> {
  const names = wanted && new Set(wanted);
  const offered = new Map<string, Offered>();
  const cursors = new Set<unknown>();
  for (let cursor: unknown; cursors.size < MAX_LIST_PAGES && !cursors.has(cursor); ) {
    cursors.add(cursor);
    const listed = await client.result("tools/list", { cursor });
    if (!listed.ok) return listed;
    const { tools, nextCursor } = listed.value;
    if (!Array.isArray(tools)) break;
    for (const tool of tools.filter(isObject)) {
      const { name } = tool;
      if (typeof name !== "string" || offered.has(name) || names?.has(name) === false) continue;
      const definition = definitionOf(name, tool);
      if (definition) offered.set(name, { ...definition, hint: hintOf(tool.annotations) });
    }
    if (!nextCursor || offered.size === names?.size) return ok([...offered.values()]);
    cursor = nextCursor;
  }
  return UNREADABLE_LIST;
}

/** Any Streamable HTTP MCP server. */
export class McpConnector implements UpstreamConnector {
  readonly reference: string;
  readonly #client: McpClient;
  readonly #timeoutMs: number;
  readonly #mirrored = new Map<string, MirroredArgument[] | undefined>();

  constructor(reference: string, client: McpClient, timeoutMs: number) {
    this.reference = reference;
    this.#client = client;
    this.#timeoutMs = timeoutMs;
  }

  async definitions(wanted?: string[]): Promise<Result<Offered[]>> {
    const offered = await listTools(this.#client, wanted);
    if (!offered.ok) return offered;
    if (this.#client.serverName === "executor") return IS_EXECUTOR;
    if (!this.#client.isStateless) return offered;
    for (const { name, inputSchema } of offered.value)
      this.#mirrored.set(name, mirroredArguments(inputSchema));
    return ok(offered.value.filter(({ name }) => this.#mirrored.get(name)));
  }

  ping(): Promise<Result<{ version?: string }>> {
    return this.#client.ping();
  }

  identify(): Promise<Result<{ name?: string; version?: string }>> {
    return this.#client.identify();
  }

  listen(): void {
    this.#client.listen();
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async call(name: string, args: JsonObject): Promise<Outcome> {
    const headers = mirrorHeaders(this.#mirrored.get(name) ?? [], args);
    return outcomeOf(
      await this.#client.send("tools/call", { name, arguments: args }, this.#timeoutMs, headers),
    );
  }
}
