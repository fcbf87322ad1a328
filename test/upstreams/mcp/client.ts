// What the conformance suite runs as "the client": the connector that a Ledger uses for an upstream.
import { openConnector } from "../../../shared/tools/connectors.ts";

const { toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const upstream = { url: process.argv.at(-1), headers: {}, timeoutMs: 10_000 };
const memory = { get() {}, set() {} };
const connector = openConnector({ type: "mcp", upstream }, { reference: "conformance", env: {}, memory });

const { value: tools = [] } = await connector.definitions();
const calls =
  toolCalls ??
  tools.map(({ name }) => ({
    name,
    arguments: name === "add_numbers" ? { a: 2, b: 3 } : { region: "west" },
  }));
for (const call of calls) await connector.call(call.name, call.arguments);
await connector.close();
