import { WireServer } from "./mcp-server.ts";

/** Executor 1.6 in passthrough mode, after its source. That release cannot be installed here. */
export function passthroughExecutor(integrationTools) {
  const server = new WireServer({ info: { name: "executor", version: "1.0.0" } });
  server.intercept = ({ url }, response) => {
    const { pathname, searchParams } = new URL(url, "http://executor");
    if (!pathname.startsWith("/api/")) return false;
    const address = searchParams.get("address");
    const described = integrationTools[address] && {
      address,
      description: address,
      inputSchema: { type: "object" },
    };
    const listed = Object.keys(integrationTools).map((address) => ({ address }));
    const body = pathname === "/api/tools" ? listed : described;
    return response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? { _tag: "ToolNotFoundError" }));
  };
  return server.tool("search").tool("invoke", {
    answer({ tool, arguments: args }) {
      const { data, error } = integrationTools[tool](args);
      return error
        ? { content: [], isError: true, structuredContent: { status: "error", error, logs: [] } }
        : { content: [], structuredContent: { status: "completed", result: data, logs: [] } };
    },
  });
}
