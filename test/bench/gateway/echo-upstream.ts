// The upstream of every contender, as cheap as an MCP server can be. It serves HTTP, or stdio with --stdio.
import { createServer } from "node:http";
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const names = [
  "echo",
  "write",
  ...Array.from({ length: Number(process.env.MORE_TOOLS ?? 0) }, (_, n) => `tool${n}`),
];
const tools = names.map((name) => ({
  name,
  description: `Gives its text back (${name}).`,
  inputSchema,
  annotations: { readOnlyHint: true },
}));

function answer(text) {
  const { id, method, params } = JSON.parse(text);
  if (id === undefined) return undefined;
  if (params?.name === "write") process.send({ arrivedNs: String(process.hrtime.bigint()) });
  const result = {
    initialize: () => ({
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "echo", version: "1" },
    }),
    ping: () => ({}),
    "tools/list": () => ({ tools }),
    "tools/call": () => ({ content: [{ type: "text", text: params.arguments.text }] }),
  }[method]?.();
  return JSON.stringify({
    jsonrpc: "2.0",
    id,
    result,
    error: result ? undefined : { code: -32601, message: "Method not found" },
  });
}

if (process.argv.includes("--stdio")) {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const reply = answer(line);
    if (reply) console.log(reply);
  });
} else {
  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    let text = "";
    request.setEncoding("utf8").on("data", (chunk) => (text += chunk));
    request.on("end", () => {
      const reply = answer(text) ?? "";
      response
        .writeHead(reply ? 200 : 202, {
          "content-type": "application/json",
          "content-length": Buffer.byteLength(reply),
        })
        .end(reply);
    });
  });
  server.listen(0, "127.0.0.1", () => process.send({ port: server.address().port }));
  process.on("disconnect", () => process.exit());
}
