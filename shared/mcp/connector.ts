import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { JsonObject } from "../json/canonical.ts";
import type { Connector, Dispatch, Outcome, ToolDefinition } from "../tools/connector.ts";
import type { Exchange, McpClient } from "./client.ts";
import { MAX_REPLY_BYTES } from "./exchange.ts";

const MAX_LIST_PAGES = 40;

/** JSON-RPC errors that say the request was never acted on: invalid request, method or parameters. */
const NOT_ATTEMPTED = new Set([-32600, -32601, -32602]);

const ToolList = z.object({
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string().nullish(),
      inputSchema: z.custom<JsonObject>().optional(),
    }),
  ),
  nextCursor: z.string().nullish(),
});

const UNREADABLE_LIST = refuse(
  "connector_unavailable",
  "unreadable_tool_list",
  "The connector's tool list is unreadable.",
);

export async function listTools(client: McpClient): Promise<Result<ToolDefinition[]>> {
  const definitions: ToolDefinition[] = [];
  let cursor: string | undefined;
  for (let page = 0; page < MAX_LIST_PAGES; page++) {
    const listed = await client.result("tools/list", { cursor });
    if (!listed.ok) return listed;
    const { data } = ToolList.safeParse(listed.value);
    if (!data) return UNREADABLE_LIST;
    for (const { name, description, inputSchema = { type: "object" } } of data.tools) {
      definitions.push({ name, description: description ?? "", inputSchema });
    }
    if (!data.nextCursor) return ok(definitions);
    cursor = data.nextCursor;
  }
  return UNREADABLE_LIST;
}

function notice(text: string, isError: boolean): Outcome {
  return {
    kind: "answered",
    result: JSON.stringify({ content: [{ type: "text", text }], isError }),
    isError,
  };
}

export function outcomeOf(exchange: Exchange): Outcome {
  if (exchange.kind === "rejected") return { kind: "refused", refusal: exchange.refusal };
  if (exchange.kind === "lost") return { kind: "lost", reason: "no_reply" };
  if (exchange.kind === "too-large") {
    return notice(
      `The tool ran, but its result is too large to deliver (over ${MAX_REPLY_BYTES} bytes).`,
      false,
    );
  }
  if (exchange.error && NOT_ATTEMPTED.has(exchange.error.code)) {
    const refusal = refuse(
      "validation_failed",
      "upstream_rejected",
      "The connector rejected the call as invalid.",
    );
    return { kind: "refused", refusal };
  }
  if (!exchange.result) return { kind: "lost", reason: "upstream_error" };

  const { resultType = "complete", _meta, ...result } = exchange.result;
  if (resultType !== "complete") return { kind: "lost", reason: "upstream_wants_input" };
  return {
    kind: "answered",
    result: JSON.stringify({ content: [], ...result }),
    isError: result.isError === true,
  };
}

/** Any Streamable HTTP MCP server. */
export class McpConnector implements Connector {
  readonly reference: string;
  readonly #client: McpClient;
  readonly #timeoutMs: number;

  constructor(reference: string, client: McpClient, timeoutMs: number) {
    this.reference = reference;
    this.#client = client;
    this.#timeoutMs = timeoutMs;
  }

  definitions(): Promise<Result<ToolDefinition[]>> {
    return listTools(this.#client);
  }

  ping(): Promise<Result<{ version?: string }>> {
    return this.#client.ping();
  }

  async call(name: string, args: JsonObject, { risk }: Dispatch): Promise<Outcome> {
    const how = risk === "read" ? "read" : "send";
    return outcomeOf(await this.#client[how]("tools/call", { name, arguments: args }, this.#timeoutMs));
  }
}
