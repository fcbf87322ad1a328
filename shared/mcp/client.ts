import { ok, type Refusal, type Result, refuse } from "../errors/result.ts";
import { isObject } from "../json/canonical.ts";
import type { Send } from "../platform/upstream.ts";
import type { Memory } from "../tools/connector.ts";
import { type Message, REPLY_TOO_LARGE, type RpcReply, readReply } from "./exchange.ts";

const STATELESS_REVISION = "2026-07-28";
const SESSION_REVISION = "2025-11-25";
const CLIENT_INFO = { name: "pantheon", version: "1" };
const META = "io.modelcontextprotocol/";

/** How long anything but a tool call may take. */
export const HANDSHAKE_TIMEOUT_MS = 10_000;

export const UNREACHABLE = refuse("connector_unavailable", "unreachable", "The connector cannot be reached.");
export const WRONG_CREDENTIAL = refuse(
  "connector_unavailable",
  "wrong_credential",
  "The connector refused Pantheon's credential.",
);
const NOT_MCP = refuse("connector_unavailable", "not_mcp", "The connector did not answer as an MCP server.");
const SESSION_ENDED = refuse("connector_unavailable", "session_ended", "The connector ended its session.");

interface Session {
  revision: string;
  id?: string;
  serverVersion?: string;
}

export type Exchange =
  | ({ kind: "replied"; sessionId?: string } & RpcReply)
  /** The server turned the request away without acting on it. */
  | { kind: "rejected"; refusal: Refusal }
  | { kind: "too-large" }
  /** No reply. The server may or may not have acted. */
  | { kind: "lost" };

export interface McpClientOptions {
  send: Send;
  /** Sessions are stored, because objects lose their memory and servers cap how many may be open. */
  memory: Memory;
  memoryKey: string;
  /** Called when the server's tools may have changed: after a new handshake, or when it says so. */
  onToolsChanged?: () => void;
}

function versionIn(serverInfo: unknown): string | undefined {
  return isObject(serverInfo) && typeof serverInfo.version === "string" ? serverInfo.version : undefined;
}

function refusalOf(exchange: Exchange): Refusal {
  if (exchange.kind === "rejected") return exchange.refusal;
  return exchange.kind === "lost" ? UNREACHABLE : NOT_MCP;
}

/**
 * A Streamable HTTP client for both protocol generations. It stands in for the SDK's because that one
 * resends requests in several cases, and rounds large numbers in results. `send` makes exactly one POST.
 */
export class McpClient {
  readonly #options: McpClientOptions;
  #session: Session | undefined;
  #connecting: Promise<Result<Session>> | undefined;

  constructor(options: McpClientOptions) {
    this.#options = options;
    this.#session = options.memory.get<Session | null>(options.memoryKey) ?? undefined;
  }

  async send(method: string, params: Message, timeoutMs: number): Promise<Exchange> {
    const session = await this.#connected();
    if (!session.ok) return { kind: "rejected", refusal: session };
    return this.#post(session.value, method, params, timeoutMs);
  }

  /** For requests that change nothing: these are sent again, once, if the session had ended. */
  async read(method: string, params: Message, timeoutMs = HANDSHAKE_TIMEOUT_MS): Promise<Exchange> {
    const first = await this.send(method, params, timeoutMs);
    const ended = first.kind === "rejected" && first.refusal === SESSION_ENDED;
    return ended ? this.send(method, params, timeoutMs) : first;
  }

  async result(method: string, params: Message): Promise<Result<Message>> {
    const exchange = await this.read(method, params);
    return exchange.kind === "replied" && exchange.result ? ok(exchange.result) : refusalOf(exchange);
  }

  async ping(): Promise<Result<{ version?: string }>> {
    const session = await this.#connected();
    if (!session.ok) return session;
    const stateless = session.value.revision === STATELESS_REVISION;
    const exchange = await this.read(stateless ? "server/discover" : "ping", {});
    if (exchange.kind !== "replied") return refusalOf(exchange);
    const meta = exchange.result?._meta;
    return ok({
      version:
        isObject(meta) && stateless ? versionIn(meta[`${META}serverInfo`]) : this.#session?.serverVersion,
    });
  }

  async #connected(): Promise<Result<Session>> {
    if (this.#session) return ok(this.#session);
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #connect(): Promise<Result<Session>> {
    const session = await this.#handshake();
    if (session.ok) {
      this.#remember(session.value);
      this.#options.onToolsChanged?.();
    }
    return session;
  }

  async #handshake(): Promise<Result<Session>> {
    const stateless = { revision: STATELESS_REVISION };
    const found = await this.#post(stateless, "server/discover", {}, HANDSHAKE_TIMEOUT_MS);
    const revisions = found.kind === "replied" && found.result?.supportedVersions;
    if (Array.isArray(revisions) && revisions.includes(STATELESS_REVISION)) return ok(stateless);

    const hello = { protocolVersion: SESSION_REVISION, capabilities: {}, clientInfo: CLIENT_INFO };
    const opened = await this.#post(undefined, "initialize", hello, HANDSHAKE_TIMEOUT_MS);
    if (opened.kind !== "replied" || typeof opened.result?.protocolVersion !== "string")
      return refusalOf(opened);
    const { protocolVersion: revision, serverInfo } = opened.result;
    const session = { revision, id: opened.sessionId, serverVersion: versionIn(serverInfo) };
    await this.#tell(session, { method: "notifications/initialized" });
    return ok(session);
  }

  #remember(session: Session | undefined): void {
    this.#session = session;
    this.#options.memory.set(this.#options.memoryKey, session ?? null);
  }

  #headers(session: Session | undefined): Record<string, string> {
    return {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...(session && { "mcp-protocol-version": session.revision }),
      ...(session?.id && { "mcp-session-id": session.id }),
    };
  }

  /** Sends a message that expects no reply. If it is lost, the next request shows that. */
  async #tell(session: Session | undefined, message: Message): Promise<void> {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    const signal = AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS);
    await this.#options
      .send("", { method: "POST", headers: this.#headers(session), body, signal })
      .then((response) => response.body?.cancel())
      .catch(() => {});
  }

  #hear(session: Session | undefined, { id, method }: Message): void {
    if (method === "notifications/tools/list_changed") this.#options.onToolsChanged?.();
    if (id === undefined || method === undefined) return;
    // We offer no sampling, roots or elicitation, and must say so or the server would wait for ever.
    const answer =
      method === "ping" ? { result: {} } : { error: { code: -32601, message: "Method not found" } };
    void this.#tell(session, { id, ...answer });
  }

  async #post(
    session: Session | undefined,
    method: string,
    params: Message,
    timeoutMs: number,
  ): Promise<Exchange> {
    const id = crypto.randomUUID();
    const headers = this.#headers(session);
    let _meta = params._meta as Message | undefined;
    if (session?.revision === STATELESS_REVISION) {
      headers["mcp-method"] = method;
      if (typeof params.name === "string") headers["mcp-name"] = params.name;
      _meta = {
        ..._meta,
        [`${META}protocolVersion`]: session.revision,
        [`${META}clientInfo`]: CLIENT_INFO,
        [`${META}clientCapabilities`]: {},
      };
    }
    const body = JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } });
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), timeoutMs);
    try {
      const response = await this.#options.send("", { method: "POST", headers, body, signal: abort.signal });
      const reply = await readReply(response, id, (message) => this.#hear(session, message));
      return this.#judge(session, response, reply);
    } catch {
      return { kind: "lost" };
    } finally {
      clearTimeout(timer);
    }
  }

  #judge(
    session: Session | undefined,
    response: Response,
    reply: Awaited<ReturnType<typeof readReply>>,
  ): Exchange {
    const { status } = response;
    if (status === 401 || status === 403) return { kind: "rejected", refusal: WRONG_CREDENTIAL };
    // The protocol says 404 for a session that has ended, and some servers say 400.
    if (status === 400 || status === 404) {
      if (this.#session === session) this.#remember(undefined);
      return { kind: "rejected", refusal: session ? SESSION_ENDED : NOT_MCP };
    }
    if (status > 400 && status < 500 && status !== 408 && status !== 499) {
      return {
        kind: "rejected",
        refusal: refuse("connector_unavailable", `http_${status}`, "The connector turned the request away."),
      };
    }
    if (!response.ok || reply === undefined) return { kind: "lost" };
    if (reply === REPLY_TOO_LARGE) return { kind: "too-large" };
    const sessionId = response.headers.get("mcp-session-id") ?? undefined;
    return { kind: "replied", result: reply.result, error: reply.error, sessionId };
  }
}
