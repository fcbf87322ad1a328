import { ok, type Result } from "../errors/result.ts";
import { isObject } from "../json/canonical.ts";
import { MINUTE_MS, SECOND_MS } from "../platform/time.ts";
import type { Send } from "../platform/upstream.ts";
import type { Memory } from "../tools/connector.ts";
import type { Message } from "./exchange.ts";
import {
  type Exchange,
  HANDSHAKE_TIMEOUT_MS,
  HELLO,
  META,
  REVISION_IN_FLUX,
  refusalOf,
  SESSION_ENDED,
  type Session,
  STATELESS_REVISION,
  UNREACHABLE,
  Wire,
} from "./wire.ts";

export { type Exchange, HANDSHAKE_TIMEOUT_MS, UNREACHABLE, WRONG_CREDENTIAL } from "./wire.ts";

/** An open stream keeps an object in memory, which is billed, so we listen only while a server is in use. */
const LISTEN_MS = MINUTE_MS;

/** A server that hangs up sooner than this has no stream to offer. */
const MIN_STREAM_MS = SECOND_MS;

export interface McpClientOptions {
  send: Send;
  /** Sessions are stored, because objects lose their memory and servers cap how many may be open. */
  memory: Memory;
  memoryKey: string;
  handshakeTimeoutMs?: number;
  /** The server's tools may have changed: it `announced` that, or we lost touch with it. */
  onToolsChanged?: (announced: boolean) => void;
}

/** What a server says of itself, in its answer to `initialize` or `server/discover`. */
function describedIn({ serverInfo, capabilities, _meta }: Message): Omit<Session, "revision"> {
  const info = serverInfo ?? (isObject(_meta) && _meta[`${META}serverInfo`]);
  const text = (key: string): string | undefined =>
    isObject(info) && typeof info[key] === "string" ? info[key].slice(0, 200) : undefined;
  const announces =
    isObject(capabilities) && isObject(capabilities.tools) && !!capabilities.tools.listChanged;
  return { serverName: text("name"), serverVersion: text("version"), announces };
}

/**
 * A client for both protocol generations. It stands in for the SDK's because that one resends requests in
 * several cases, and rounds large numbers in results. `send` posts its request exactly once.
 */
export class McpClient {
  readonly #options: McpClientOptions;
  readonly #wire: Wire;
  #session: Session | undefined;
  #connecting: Promise<Result<Session>> | undefined;
  #listeningTo: Session | undefined;

  constructor(options: McpClientOptions) {
    this.#options = options;
    this.#wire = new Wire(options.send, () => options.onToolsChanged?.(true));
    this.#session = options.memory.get<Session | null>(options.memoryKey) ?? undefined;
  }

  get serverName(): string | undefined {
    return this.#session?.serverName;
  }

  get isStateless(): boolean {
    return this.#session?.revision === STATELESS_REVISION;
  }

  async send(
    method: string,
    params: Message,
    timeoutMs: number,
    headers?: Record<string, string>,
  ): Promise<Exchange> {
    const connected = this.#session ? ok(this.#session) : await this.#connect();
    if (!connected.ok) return { kind: "rejected", refusal: connected };
    const exchange = await this.#wire.request(connected.value, { method, params, timeoutMs, headers });
    if (endsSession(exchange) && this.#session === connected.value) this.#remember(undefined);
    else if (exchange.kind === "lost") this.#options.onToolsChanged?.(false);
    return exchange;
  }

  /** For requests that change nothing: these are sent again, once, if the session had ended. */
  async read(method: string, params: Message, timeoutMs = this.#handshakeTimeoutMs): Promise<Exchange> {
    const first = await this.send(method, params, timeoutMs);
    return endsSession(first) ? this.send(method, params, timeoutMs) : first;
  }

  async result(method: string, params: Message): Promise<Result<Message>> {
    const exchange = await this.read(method, params);
    return exchange.kind === "replied" && isObject(exchange.result)
      ? ok(exchange.result)
      : refusalOf(exchange);
  }

  /** Shows that a request sent now would arrive, and gives the version of the server that it would reach. */
  async ping(): Promise<Result<{ version?: string }>> {
    // A session id dies with its server. Without one, only a new handshake shows that the server is another.
    if (this.#session?.id) {
      const exchange = await this.send("ping", {}, this.#handshakeTimeoutMs);
      if (exchange.kind === "replied") return ok({ version: this.#session?.serverVersion });
      if (!endsSession(exchange)) return refusalOf(exchange);
    }
    const session = this.#session?.id ? ok(this.#session) : await this.#connect();
    return session.ok ? ok({ version: session.value.serverVersion }) : session;
  }

  /** Asks the server who it is now, in a session of its own. A stored one may have outlived an upgrade. */
  async identify(): Promise<Result<{ name?: string; version?: string }>> {
    const session = await this.#handshake(undefined);
    if (!session.ok) return session;
    await this.#wire.end(session.value);
    return ok({ name: session.value.serverName, version: session.value.serverVersion });
  }

  /** Hears `list_changed` for a while, if the server sends it. When that ends, we have lost touch. */
  listen(): void {
    const session = this.#session;
    if (!session?.announces || this.#listeningTo === session) return;
    this.#listeningTo = session;
    const sinceMs = Date.now();
    void this.#wire.listen(session, LISTEN_MS).then(() => {
      if (this.#listeningTo !== session) return;
      this.#listeningTo = undefined;
      if (Date.now() - sinceMs >= MIN_STREAM_MS) this.#options.onToolsChanged?.(false);
    });
  }

  async close(): Promise<void> {
    if (this.#session) await this.#wire.end(this.#session);
    this.#remember(undefined);
  }

  get #handshakeTimeoutMs(): number {
    return this.#options.handshakeTimeoutMs ?? HANDSHAKE_TIMEOUT_MS;
  }

  #connect(): Promise<Result<Session>> {
    this.#connecting ??= this.#handshake(this.#session)
      .then((session) => {
        if (!session.ok) this.#options.onToolsChanged?.(false);
        else if (JSON.stringify(session.value) !== JSON.stringify(this.#session))
          this.#remember(session.value);
        return session.ok ? ok(this.#session ?? session.value) : session;
      })
      .finally(() => {
        this.#connecting = undefined;
      });
    return this.#connecting;
  }

  async #handshake(known: Session | undefined): Promise<Result<Session>> {
    const timeoutMs = this.#handshakeTimeoutMs;
    if (!known || known.revision === STATELESS_REVISION) {
      const revision = STATELESS_REVISION;
      const discover = (): Promise<Exchange> =>
        this.#wire.request({ revision }, { method: "server/discover", params: {}, timeoutMs });
      let found = await discover();
      if (found.kind === "rejected" && found.refusal === REVISION_IN_FLUX) found = await discover();
      if (found.kind === "lost" && found.timedOut) return UNREACHABLE;
      const { result } = found.kind === "replied" ? found : {};
      if (Array.isArray(result?.supportedVersions) && result.supportedVersions.includes(revision))
        return ok({ revision, ...describedIn(result) });
    }

    const opened = await this.#wire.request(undefined, { method: "initialize", params: HELLO, timeoutMs });
    if (opened.kind !== "replied" || typeof opened.result?.protocolVersion !== "string") {
      // The server may have moved to the later revision, which the next handshake then tries first.
      if (known && opened.kind !== "lost") this.#remember(undefined);
      return refusalOf(opened);
    }
    const session = {
      revision: opened.result.protocolVersion,
      id: opened.sessionId,
      ...describedIn(opened.result),
    };
    await this.#wire.tell(session, { method: "notifications/initialized" });
    return ok(session);
  }

  #remember(session: Session | undefined): void {
    if (this.#session) this.#options.onToolsChanged?.(false);
    this.#session = session;
    this.#options.memory.set(this.#options.memoryKey, session ?? null);
  }
}

function endsSession(exchange: Exchange): boolean {
  return exchange.kind === "rejected" && exchange.refusal === SESSION_ENDED;
}
