import { text as readBody } from "node:stream/consumers";
import { LoopbackServer } from "../../cli/gates/loopback.ts";

const OPEN = { type: "object" };

/**
 * An MCP server written on the bare wire, so that a test can make it behave as real ones do and the SDK's
 * does not. A tool's `answer(args, http)` gives a result, or writes to `http.response` and gives nothing.
 */
export class WireServer extends LoopbackServer {
  tools = new Map();
  /** Every HTTP request, as `{ method, rpc, params, headers, body }`. */
  requests = [];
  revision = "2025-11-25";
  info = { name: "wire", version: "1.0.0" };
  pageSize = 1000;
  hasSessions = true;
  announces = false;
  hangs = false;
  /** Answers a request in the server's place, if it gives true. */
  intercept = () => false;
  #sessions = new Set();
  #listeners = new Set();

  constructor(settings = {}) {
    super((request, response) => this.#serve(request, response));
    Object.assign(this, settings);
  }

  get url() {
    return `${this.origin}/mcp`;
  }

  get listeners() {
    return this.#listeners.size;
  }

  tool(name, tool = {}) {
    const answer = (args) => ({ content: [{ type: "text", text: "done" }], structuredContent: args });
    this.tools.set(name, { description: `Does ${name}.`, inputSchema: OPEN, answer, ...tool });
    return this;
  }

  sent(rpc) {
    return this.requests.filter((request) => request.rpc === rpc);
  }

  /** The calls that reached a tool. */
  ran(name) {
    return this.requests.filter((request) => request.ran === name);
  }

  forgetSessions() {
    this.#sessions.clear();
  }

  announce() {
    const message = { jsonrpc: "2.0", method: "notifications/tools/list_changed" };
    for (const response of this.#listeners) response.write(`data: ${JSON.stringify(message)}\n\n`);
  }

  async #serve(request, response) {
    const body = await readBody(request);
    const { id, method: rpc, params } = JSON.parse(body || "{}");
    const seen = {
      method: request.method,
      url: request.url,
      id,
      rpc,
      params,
      headers: request.headers,
      body,
    };
    this.requests.push(seen);
    if (this.hangs || this.intercept(seen, response)) return;
    const json = (status, message, headers = {}) =>
      response
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify({ jsonrpc: "2.0", id, ...message }));
    const capabilities = { tools: { listChanged: this.announces } };
    const isModern = this.revision === "2026-07-28";

    if (isModern && rpc === "server/discover") {
      const _meta = { "io.modelcontextprotocol/serverInfo": this.info };
      return json(200, { result: { supportedVersions: [this.revision], capabilities, _meta } });
    }
    if (!isModern && rpc === "initialize") {
      const session = crypto.randomUUID();
      this.#sessions.add(session);
      const result = { protocolVersion: this.revision, capabilities, serverInfo: this.info };
      return json(200, { result }, this.hasSessions ? { "mcp-session-id": session } : {});
    }
    const session = request.headers["mcp-session-id"];
    if (!isModern && this.hasSessions && !this.#sessions.has(session))
      return json(session ? 404 : 400, { error: { code: -32000, message: "No such session" } });
    if (request.method === "GET" || rpc === "subscriptions/listen") {
      response.writeHead(200, { "content-type": "text/event-stream" }).write(":\n\n");
      this.#listeners.add(response);
      return response.on("close", () => this.#listeners.delete(response));
    }
    if (id === undefined || rpc === undefined) return response.writeHead(202).end();
    if (rpc === "ping") return json(200, { result: {} });
    if (rpc === "tools/list") {
      const start = Number(params.cursor ?? 0);
      const end = start + this.pageSize;
      const tools = [...this.tools].slice(start, end).map(([name, tool]) => ({ name, ...tool }));
      return json(200, { result: { tools, nextCursor: end < this.tools.size ? String(end) : undefined } });
    }
    const tool = rpc === "tools/call" && this.tools.get(params.name);
    if (!tool) return json(200, { error: { code: -32601, message: "Not found" } });
    seen.ran = params.name;
    const result = await tool.answer(params.arguments, { ...seen, response });
    if (result) json(200, { result });
  }
}
