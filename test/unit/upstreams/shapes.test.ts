import { describe, expect, it } from "vitest";
import { GitHub } from "../../../shared/broker/forges/github.ts";
import { JsonApi } from "../../../shared/broker/json-api.ts";
import { ExecutorConnector } from "../../../shared/executor/connector.ts";
import { AffineReader } from "../../../shared/knowledge/affine/reader.ts";
import { MAX_REPLY_BYTES } from "../../../shared/mcp/exchange.ts";

/** A `Send` to an MCP server whose tools are these functions. */
function serving(tools) {
  return async (_path, { body }) => {
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return new Response(null, { status: 202 });
    const answer = {
      initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} } }),
      "tools/list": () => ({
        tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })),
      }),
      "tools/call": () => tools[params.name](params.arguments),
    }[method];
    const reply = answer ? { result: answer() } : { error: { code: -32601, message: "Method not found" } };
    return Response.json({ jsonrpc: "2.0", id, ...reply });
  };
}

describe("AFFiNE's connector", () => {
  const structured = (structuredContent) => ({ content: [], structuredContent });
  const readerOf = (tools) => {
    const upstream = { url: "http://affine.test/mcp", binding: "AFFINE", headers: {}, timeoutMs: 30_000 };
    const settings = { upstream, workspace: "workspace", user: "ody" };
    return new AffineReader(settings, { AFFINE: { fetch: serving(tools) } }, new Map());
  };
  const batch = (ids, hasNextPage, endCursor) =>
    structured({
      totalCount: 1,
      pageInfo: { hasNextPage, endCursor },
      edges: ids.map((id) => ({ node: { id } })),
    });

  it("is listed past a batch whose pages have all been deleted", async () => {
    const reader = readerOf({
      list_docs: ({ after }) => (after === "a" ? batch(["kept"], false, "b") : batch([], true, "a")),
    });
    const { next } = (await reader.list()).value;
    expect((await reader.list(next)).value).toMatchObject({ pageIds: ["kept"], next: undefined });
  });

  it("is not listed for ever when its cursor stands still", async () => {
    const reader = readerOf({ list_docs: () => batch([], true, "a") });
    const { next } = (await reader.list()).value;
    expect((await reader.list(next)).value.next).toBeUndefined();
  });

  it("gives the other pages when one is too long to carry", async () => {
    const metadata = "type: Topic\ncanonical_state: canonical\nclassification: private";
    const reader = readerOf({
      read_doc: ({ docId }) =>
        structured({
          exists: true,
          title: docId,
          revision: "0".repeat(64),
          markdown: docId === "long" ? "x".repeat(MAX_REPLY_BYTES) : "Hello",
          blocks: [{ flavour: "affine:code", text: metadata }],
        }),
      find_doc_by_title: ({ title }) => structured({ matches: [{ id: title, inTrash: false }] }),
    });
    expect(await reader.read(["long", "short"])).toMatchObject({ ok: true, value: [{ page_id: "short" }] });
  });
});

describe("Executor's invoke", () => {
  const outcomeOf = (text, rest) => {
    const send = serving({
      search() {},
      invoke: () => ({ isError: true, content: [{ type: "text", text }], ...rest }),
    });
    const executor = new ExecutorConnector("executor", { send, memory: new Map(), memoryKey: "key" }, 30_000);
    return executor.call("demo.org.ody.echo", {});
  };

  it.each([
    ["Tool not found or blocked by policy.", "executor_blocked"],
    ["Invalid arguments for tool tools.demo.org.ody.echo: invalid", "upstream_rejected"],
  ])("ran nothing when it answers with the bare text %s", async (text, reason) => {
    expect(await outcomeOf(text)).toMatchObject({ kind: "refused", refusal: { reason } });
  });

  it("may have run after any other bare text, or when a call that it made fails in the same words", async () => {
    const structuredContent = { status: "error", error: "Internal tool error [0a1b2c3d]" };
    expect(await outcomeOf("Something broke")).toMatchObject({ kind: "lost" });
    expect(await outcomeOf("Tool not found or blocked", { structuredContent })).toMatchObject({
      kind: "lost",
    });
  });
});

describe("GitHub", () => {
  const SHA = "a".repeat(40);
  const STATUS = { [`/commits/${SHA}/status?per_page=100`]: { state: "pending", statuses: [] } };
  const checksWith = (allowed) => {
    const send = async (path) => Response.json(allowed[path] ?? {}, { status: allowed[path] ? 200 : 403 });
    return new GitHub(new JsonApi("GitHub", send), "ada/home").checks(SHA);
  };

  it("gives a fine-grained token the jobs of Actions in place of check runs", async () => {
    const checks = await checksWith({
      ...STATUS,
      [`/actions/runs?head_sha=${SHA}&per_page=100`]: { workflow_runs: [{ id: 1 }, { id: 2 }] },
      "/actions/runs/1/jobs?per_page=100": {
        jobs: [{ name: "test", status: "completed", conclusion: "success" }],
      },
      "/actions/runs/2/jobs?per_page=100": { jobs: [{ name: "lint", status: "queued", conclusion: null }] },
    });
    expect(checks).toEqual([
      { name: "test", state: "passed" },
      { name: "lint", state: "pending" },
    ]);
  });

  it("fails, and reports no checks, for a token that may read neither", async () => {
    await expect(checksWith(STATUS)).rejects.toMatchObject({ status: 403 });
  });
});
