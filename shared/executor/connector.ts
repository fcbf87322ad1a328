import { ok, type Result, refuse } from "../errors/result.ts";
import { isObject, type JsonObject } from "../json/canonical.ts";
import { McpClient, type McpClientOptions } from "../mcp/client.ts";
import { listTools } from "../mcp/connector.ts";
import { MAX_REPLY_BYTES } from "../mcp/exchange.ts";
import { outcomeOf } from "../mcp/outcome.ts";
import { HANDSHAKE_TIMEOUT_MS, UNREACHABLE, WRONG_CREDENTIAL } from "../mcp/wire.ts";
import { readBounded } from "../platform/bounded-body.ts";
import type { Send } from "../platform/upstream.ts";
import type { Outcome } from "../tools/connector.ts";
import { definitionOf, type Offered, type UpstreamConnector } from "../tools/definition.ts";
import { bareAddress, isToolAddress } from "./address.ts";
import { callOf, type Dialect, dialectOf } from "./dialect.ts";
import { executorOutcome, pausedExecution } from "./outcome.ts";

/** Each definition is a request of its own, and one step may make only so many. */
export const DEFINITIONS_PER_STEP = 16;

/** A release without this mode ignores it. */
const MCP_PATH = "/mcp?mode=passthrough";

const NO_CATALOGUE = refuse(
  "upstream_version_unsupported",
  "unreadable_executor_catalogue",
  "This Executor does not describe its tools in a way that Pantheon knows.",
);

/** One workload's Executor. Its own tools are never offered: we call exact addresses through them. */
export class ExecutorConnector implements UpstreamConnector {
  readonly reference: string;
  readonly #send: Send;
  readonly #client: McpClient;
  readonly #timeoutMs: number;
  #dialect: Dialect | undefined;

  /** `options.send` reaches Executor's root, under which are both its MCP endpoint and its catalogue. */
  constructor(reference: string, options: McpClientOptions, timeoutMs: number) {
    this.reference = reference;
    this.#send = options.send;
    this.#timeoutMs = timeoutMs;
    this.#client = new McpClient({
      ...options,
      send: (_path, request) => options.send(MCP_PATH, request),
      onToolsChanged: (announced) => {
        this.#dialect = undefined;
        options.onToolsChanged?.(announced);
      },
    });
  }

  async definitions(wanted?: string[]): Promise<Result<Offered[]>> {
    const reached = await this.ping();
    if (!reached.ok) return reached;
    const addresses = wanted ? ok(wanted) : await this.#addresses();
    if (!addresses.ok) return addresses;

    const offered: Offered[] = [];
    for (let start = 0; start < addresses.value.length; start += DEFINITIONS_PER_STEP) {
      const step = addresses.value.slice(start, start + DEFINITIONS_PER_STEP);
      for (const described of await Promise.all(step.map((address) => this.#describe(address)))) {
        if (!described.ok) return described;
        if (described.value) offered.push(described.value);
      }
    }
    return ok(offered);
  }

  /** It gives no version, because every Executor says that it is 1.0.0. */
  async ping(): Promise<Result<object>> {
    const reached = await this.#client.ping();
    const known = reached.ok ? await this.#knownDialect() : reached;
    return known.ok ? ok({}) : known;
  }

  identify(): Promise<Result<object>> {
    return this.ping();
  }

  /** Executor announces no changes. */
  listen(): void {}

  close(): Promise<void> {
    return this.#client.close();
  }

  async call(address: string, args: JsonObject): Promise<Outcome> {
    const dialect = await this.#knownDialect();
    if (!dialect.ok) return { kind: "refused", refusal: dialect };
    const params = callOf(dialect.value, address, args);
    if (!params.ok) return { kind: "refused", refusal: params };

    const exchange = await this.#client.send("tools/call", params.value, this.#timeoutMs);
    if (exchange.kind !== "replied" || !isObject(exchange.result)) return outcomeOf(exchange);
    // Ids start again when Executor restarts, so a pause is answered now, and never with a yes.
    const executionId = pausedExecution(exchange.result);
    if (executionId !== undefined) {
      const decline = { name: "resume", arguments: { executionId, action: "decline" } };
      await this.#client.send("tools/call", decline, HANDSHAKE_TIMEOUT_MS);
    }
    return executorOutcome(dialect.value, exchange.result);
  }

  async #knownDialect(): Promise<Result<Dialect>> {
    if (this.#dialect) return ok(this.#dialect);
    const listed = await listTools(this.#client);
    const dialect = listed.ok ? dialectOf(listed.value.map(({ name }) => name)) : listed;
    if (dialect.ok) this.#dialect = dialect.value;
    return dialect;
  }

  async #addresses(): Promise<Result<string[]>> {
    const listed = await this.#get("/api/tools?includeBlocked=false");
    if (!listed.ok) return listed;
    if (!Array.isArray(listed.value)) return NO_CATALOGUE;
    const addresses = listed.value.filter(isObject).map(({ address }) => bareAddress(String(address)));
    return ok(addresses.filter(isToolAddress));
  }

  async #describe(address: string): Promise<Result<Offered | undefined>> {
    const found = await this.#get(`/api/tools/schema?address=${encodeURIComponent(`tools.${address}`)}`);
    if (!found.ok) return found;
    if (!isObject(found.value)) return NO_CATALOGUE;
    const { _tag, description, inputSchema, schemaDefinitions } = found.value;
    if (_tag === "ToolNotFoundError") return ok(undefined);
    if (found.value.address !== `tools.${address}`) return NO_CATALOGUE;
    // An OpenAPI integration keeps the schemas that its tools share beside them.
    const hasShared =
      isObject(inputSchema) && isObject(schemaDefinitions) && JSON.stringify(inputSchema).includes('"$ref"');
    const schema = hasShared ? { $defs: schemaDefinitions, ...inputSchema } : inputSchema;
    return ok(definitionOf(address, { description, inputSchema: schema }));
  }

  async #get(path: string): Promise<Result<unknown>> {
    let body: Buffer | null;
    try {
      const response = await this.#send(path, { signal: AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS) });
      body = await readBounded(response, MAX_REPLY_BYTES);
      if (response.status === 401 || response.status === 403) return WRONG_CREDENTIAL;
      if (response.status >= 500) return UNREACHABLE;
    } catch {
      return UNREACHABLE;
    }
    try {
      return ok(JSON.parse(String(body)));
    } catch {
      return NO_CATALOGUE;
    }
  }
}
