import { newId } from "../../shared/crypto/ids.ts";
import type { Message } from "../../shared/mcp/exchange.ts";
import { textBlock } from "../../shared/mcp/outcome.ts";
import { HANDSHAKE_TIMEOUT_MS, HELLO } from "../../shared/mcp/wire.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/platform/time.ts";
import { type Program, ServerProcess } from "./server-process.ts";

/** The first run of `npx` or `uvx` downloads the server. */
const START_LIMIT_MS = 2 * MINUTE_MS;

/** A server that fails to start is not tried again sooner than this. */
const RESTART_GAP_MS = SECOND_MS;

const WITHHELD = {
  content: [
    textBlock(
      "The tool ran, but its result is withheld: it holds a key or secret from Pantheon's deployment folder.",
    ),
  ],
};

interface BridgeOptions {
  timeoutMs: number;
  log(line: string): void;
  holdsKey(reply: string): boolean;
}

interface Run {
  server: ServerProcess;
  /** Another for each run, which is how the Ledger learns that it must check the tools again. */
  sessionId: string;
  /** Its answer to `initialize`. A server that speaks only the 2026 revision has none. */
  greeting?: Message;
}

type HttpRequest = Pick<Request, "method" | "text"> & { headers: { get(name: string): string | null } };

const status = (code: number): Response => new Response(null, { status: code });

/** Presents a stdio server as a Streamable HTTP one. It has no port: only whoever holds `fetch` can reach it. */
export class StdioBridge {
  readonly #program: Program;
  readonly #timeoutMs: number;
  readonly #log: (line: string) => void;
  readonly #holdsKey: (reply: string) => boolean;
  #server: ServerProcess | undefined;
  #run: Promise<Run | undefined> | undefined;
  #failedAtMs = 0;
  #isStopped = false;
  #listener: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor(program: Program, { timeoutMs, log, holdsKey }: BridgeOptions) {
    this.#program = program;
    this.#timeoutMs = Math.max(timeoutMs, HANDSHAKE_TIMEOUT_MS);
    this.#log = log;
    this.#holdsKey = holdsKey;
  }

  /** The running server. It is started if there is none, which is also how one that died comes back. */
  started(): Promise<Run | undefined> | undefined {
    if (!this.#server?.isAlive && !this.#isStopped && Date.now() - this.#failedAtMs >= RESTART_GAP_MS)
      this.#run = this.#start();
    return this.#run;
  }

  async fetch(request: HttpRequest): Promise<Response> {
    if (request.method === "DELETE") return status(204);
    const text = await request.text();
    const { id, method }: Message = text ? JSON.parse(text) : {};
    const isHandshake = method === "initialize" || method === "server/discover";
    // A request for a run that is over must not wait for the next, and then be sent long after its caller left.
    if (!isHandshake && !this.#server?.isAlive) return status(404);
    const run = await this.started();
    if (!run?.server.isAlive) return status(503);

    const { server, sessionId, greeting } = run;
    if (greeting && isHandshake) {
      const answer =
        method === "initialize" ? { result: greeting } : { error: { code: -32601, message: "" } };
      return Response.json({ jsonrpc: "2.0", id, ...answer }, { headers: { "mcp-session-id": sessionId } });
    }
    if (greeting && request.headers.get("mcp-session-id") !== sessionId) return status(404);
    if (request.method === "GET") return this.#listen();
    if (id === undefined || method === "subscriptions/listen") {
      if (method !== "notifications/initialized") server.write(text);
      return id === undefined ? status(202) : this.#listen();
    }
    const reply = await server.ask(id, text, this.#timeoutMs + SECOND_MS);
    if (reply !== undefined && this.#holdsKey(reply))
      return Response.json({ jsonrpc: "2.0", id, result: WITHHELD });
    if (reply !== undefined) return new Response(reply, { headers: { "content-type": "application/json" } });
    if (!greeting) server.tell({ method: "notifications/cancelled", params: { requestId: id } });
    return status(502);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#server?.stop();
  }

  /** `initialize` goes first, and only once: many servers exit on any other opening, or on a second one. */
  async #start(): Promise<Run | undefined> {
    const server = new ServerProcess(this.#program, {
      log: this.#log,
      onListChanged: (line) => this.#listener?.enqueue(Buffer.from(`data: ${line}\n\n`)),
    });
    this.#server = server;
    void server.ended.then(() => this.#hangUp());

    const hello = { jsonrpc: "2.0", id: 0, method: "initialize", params: HELLO };
    const reply = await server.ask(hello.id, JSON.stringify(hello), START_LIMIT_MS);
    if (reply === undefined) {
      this.#failedAtMs = Date.now();
      if (server.isAlive) this.#log("It did not answer as an MCP server, and was stopped.");
      await server.stop();
      return undefined;
    }
    const greeting = JSON.parse(reply).result;
    if (greeting) server.tell({ method: "notifications/initialized" });
    return { server, sessionId: newId("run"), greeting };
  }

  /** There is one Ledger, so a new listener replaces the last. */
  #listen(): Response {
    this.#hangUp();
    let own: ReadableStreamDefaultController<Uint8Array>;
    const stream = new ReadableStream<Uint8Array>({
      start: (controller) => {
        own = controller;
        this.#listener = own;
        own.enqueue(Buffer.from(":\n\n"));
      },
      cancel: () => {
        if (this.#listener === own) this.#listener = undefined;
      },
    });
    return new Response(stream, { headers: { "content-type": "text/event-stream" } });
  }

  #hangUp(): void {
    this.#listener?.close();
    this.#listener = undefined;
  }
}
