import { type Refusal, refuse } from "../errors/result.ts";
import { isObject } from "../json/canonical.ts";
import { Deadlines } from "../platform/deadlines.ts";
import { SECOND_MS } from "../platform/time.ts";
import type { Send } from "../platform/upstream.ts";
import {
  answerTo,
  isEventStream,
  type Message,
  REPLY_TOO_LARGE,
  type Reading,
  type RpcReply,
  readReply,
  type StreamPosition,
} from "./exchange.ts";
import { headerValue } from "./headers.ts";

export const STATELESS_REVISION = "2026-07-28";
export const META = "io.modelcontextprotocol/";
export const LIST_CHANGED = "notifications/tools/list_changed";

const CLIENT_INFO = { name: "pantheon", version: "1" };
export const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: CLIENT_INFO };

/** How long anything but a tool call may take. */
export const HANDSHAKE_TIMEOUT_MS = 10 * SECOND_MS;
const MAX_RESUMPTIONS = 30;
const DEFAULT_RETRY_MS = 250;

const unavailable = (reason: string, message: string): Refusal =>
  refuse("connector_unavailable", reason, message);

export const UNREACHABLE = unavailable("unreachable", "The connector cannot be reached.");
export const WRONG_CREDENTIAL = unavailable(
  "wrong_credential",
  "The connector refused Pantheon's credential.",
);
export const NOT_MCP = unavailable("not_mcp", "The connector did not answer as an MCP server.");
export const SESSION_ENDED = unavailable("session_ended", "The connector ended its session. Nothing ran.");
/** It refused our revision while listing it as supported, as a fleet may in the middle of an upgrade. */
export const REVISION_IN_FLUX = unavailable("revision_refused", "The connector turned the request away.");
export const REDIRECTED = unavailable(
  "redirected",
  "The connector redirects, and redirects are not followed. Its `url` must be the final address.",
);

/** With status 400, these are about the request and not the session: parameters, headers, capabilities. */
const ABOUT_THE_REQUEST = new Set([-32602, -32020, -32021]);

export interface Session {
  revision: string;
  id?: string;
  serverName?: string;
  serverVersion?: string;
  /** Whether the server says when its tools change. */
  announces?: boolean;
}

export type Exchange =
  | ({ kind: "replied"; sessionId?: string } & RpcReply)
  /** The server turned the request away without acting on it. */
  | { kind: "rejected"; refusal: Refusal }
  | { kind: "too-large" }
  /** No reply. The server may or may not have acted. */
  | { kind: "lost"; timedOut?: boolean };

interface RpcRequest {
  method: string;
  params: Message;
  timeoutMs: number;
  /** For the 2026 revision. */
  headers?: Record<string, string>;
}

export function refusalOf(exchange: Exchange): Refusal {
  if (exchange.kind === "rejected") return exchange.refusal;
  return exchange.kind === "lost" ? UNREACHABLE : NOT_MCP;
}

function rejectionOf(status: number, reply: Reading, session: Session | undefined): Refusal | undefined {
  if (status === 401 || status === 403) return WRONG_CREDENTIAL;
  if ([301, 302, 307, 308].includes(status)) return REDIRECTED;
  const error = status === 400 && typeof reply === "object" ? reply.error : undefined;
  if (error && ABOUT_THE_REQUEST.has(error.code)) return undefined;
  const supported = isObject(error?.data) && error.data.supported;
  if (Array.isArray(supported) && supported.includes(session?.revision)) return REVISION_IN_FLUX;
  // The protocol says 404 for a session that has ended, and some servers say 400.
  if (status === 400 || status === 404) return session ? SESSION_ENDED : NOT_MCP;
  const isTurnedAway = status > 400 && status < 500 && status !== 408 && status !== 499;
  return isTurnedAway ? unavailable(`http_${status}`, "The connector turned the request away.") : undefined;
}

function headersOf(session: Session | undefined): Record<string, string> {
  const headers: Record<string, string> = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
  };
  if (session) headers["mcp-protocol-version"] = session.revision;
  if (session?.id) headers["mcp-session-id"] = session.id;
  return headers;
}

function postOf(
  session: Session | undefined,
  id: string,
  { method, params, headers: mirrored }: RpcRequest,
): { method: string; headers: Record<string, string>; body: string } {
  const headers = headersOf(session);
  let _meta = params._meta as Message | undefined;
  if (session?.revision === STATELESS_REVISION) {
    Object.assign(headers, mirrored, { "mcp-method": method });
    if (typeof params.name === "string") headers["mcp-name"] = headerValue(params.name);
    _meta = {
      ..._meta,
      [`${META}protocolVersion`]: session.revision,
      [`${META}clientInfo`]: CLIENT_INFO,
      [`${META}clientCapabilities`]: {},
    };
  }
  const body = JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } });
  return { method: "POST", headers, body };
}

/** Streamable HTTP, one message at a time. It keeps no session, and never posts a message twice. */
export class Wire {
  readonly #send: Send;
  readonly #onListChanged: () => void;
  readonly #deadlines = new Deadlines();

  constructor(send: Send, onListChanged: () => void) {
    this.#send = send;
    this.#onListChanged = onListChanged;
  }

  request(session: Session | undefined, request: RpcRequest): Promise<Exchange> {
    const id = crypto.randomUUID();
    return this.#deadlines.limit(request.timeoutMs, async (signal) => {
      const exchange = await this.#exchange(session, id, request, signal).catch(() => undefined);
      if (exchange) return exchange;

      const timedOut = signal.aborted;
      // In the 2026 revision, hanging up is the cancellation.
      if (timedOut && session && session.revision !== STATELESS_REVISION) {
        void this.tell(session, { method: "notifications/cancelled", params: { requestId: id } });
      }
      return { kind: "lost", timedOut };
    });
  }

  /** Sends a message that expects no reply. If it is lost, the next request shows that. */
  tell(session: Session | undefined, message: Message): Promise<void> {
    return this.#sendAndForget(session, "POST", JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  async end(session: Session): Promise<void> {
    if (session.id) await this.#sendAndForget(session, "DELETE");
  }

  /** Hears what the server announces, until either side hangs up. */
  async listen(session: Session, timeoutMs: number): Promise<void> {
    const id = crypto.randomUUID();
    const params = { notifications: { toolsListChanged: true } };
    const request =
      session.revision === STATELESS_REVISION
        ? postOf(session, id, { method: "subscriptions/listen", params, timeoutMs })
        : { headers: headersOf(session) };
    await this.#send("", { ...request, signal: AbortSignal.timeout(timeoutMs) })
      .then((response) => readReply(response, id, (message) => this.#hear(session, message)))
      .catch(() => {});
  }

  async #exchange(
    session: Session | undefined,
    id: string,
    request: RpcRequest,
    signal: AbortSignal,
  ): Promise<Exchange | undefined> {
    const response = await this.#send("", { ...postOf(session, id, request), signal });
    const sessionId = response.headers.get("mcp-session-id") ?? undefined;
    const current = session ?? { revision: HELLO.protocolVersion, id: sessionId };
    const hear = (message: Message): void => this.#hear(current, message);
    const position: StreamPosition = {};
    let reply = await readReply(response, id, hear, position);

    const refusal = rejectionOf(response.status, reply, session);
    if (refusal) return { kind: "rejected", refusal };
    if (!response.ok && response.status !== 400) return undefined;

    // Resuming asks for the rest of the answer. It does not send the request again.
    for (let turn = 0; !reply && position.lastEventId && !signal.aborted && turn < MAX_RESUMPTIONS; turn++) {
      await pause(position.retryMs ?? DEFAULT_RETRY_MS, signal);
      const headers = { ...headersOf(current), "last-event-id": position.lastEventId };
      const resumed = await this.#send("", { headers, signal });
      if (!resumed.ok || !isEventStream(resumed)) return void (await resumed.body?.cancel());
      reply = await readReply(resumed, id, hear, position);
    }
    if (reply === REPLY_TOO_LARGE) return { kind: "too-large" };
    return reply && { kind: "replied", result: reply.result, error: reply.error, sessionId };
  }

  #sendAndForget(session: Session | undefined, method: string, body?: string): Promise<void> {
    return this.#deadlines.limit(HANDSHAKE_TIMEOUT_MS, (signal) =>
      this.#send("", { method, headers: headersOf(session), body, signal })
        .then((response) => response.body?.cancel())
        .catch(() => {}),
    );
  }

  #hear(session: Session, message: Message): void {
    if (message.method === LIST_CHANGED) this.#onListChanged();
    if (message.id !== undefined && message.method !== undefined) void this.tell(session, answerTo(message));
  }
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms);
    signal.addEventListener("abort", () => {
      clearTimeout(timer);
      reject(signal.reason);
    });
  });
}
