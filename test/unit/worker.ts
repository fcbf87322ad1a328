import { WorkerEntrypoint } from "cloudflare:workers";

export { Ledger } from "../../durable-objects/ledger/ledger.ts";
export { default } from "../../shared/platform/rpc-only.ts";

export class AuditSink extends WorkerEntrypoint {
  append({ payload }) {
    return { ok: true, value: payload.firstSequence + payload.lines.length - 1 };
  }
}

/** An MCP server with one tool. Tests share this isolate, and read what arrived from `globalThis.effects`. */
export class Upstream extends WorkerEntrypoint {
  async fetch(request) {
    const { id, method, params } = await request.json();
    if (method === "tools/call") globalThis.effects.push(params.arguments);
    const results = {
      "server/discover": { supportedVersions: ["2026-07-28"] },
      "tools/list": { tools: [{ name: "send", inputSchema: { type: "object" } }] },
      "tools/call": { content: [] },
    };
    return Response.json({ jsonrpc: "2.0", id, result: results[method] });
  }
}
