import { type CallToolResult, createMcpHandler, Server, type Tool } from "@modelcontextprotocol/server";
import { bearerToken } from "../../shared/identity/credentials.ts";
import { LoopbackServer, listenerOf } from "./loopback.ts";

const CANARY_VERSION = "1.0.0";

type Arguments = Record<string, unknown>;

interface CanaryTool extends Omit<Tool, "name"> {
  answer(args: Arguments): CallToolResult | Promise<CallToolResult>;
}

interface Received {
  tool: string;
  arguments: Arguments;
  identity: string;
}

const inputSchema: Tool["inputSchema"] = {
  type: "object",
  properties: { text: { type: "string" } },
  required: ["text"],
  additionalProperties: false,
};

function echo(args: Arguments): CallToolResult {
  return { content: [{ type: "text", text: String(args.text) }], structuredContent: args };
}

/** A small MCP server that remembers each call, so that checks count effects where they land. */
export class Canary extends LoopbackServer {
  readonly received: Received[] = [];
  readonly tools = new Map<string, CanaryTool>([
    ["echo", { description: "Gives its text back.", inputSchema, answer: echo }],
    ["write", { description: "Takes note of its text.", inputSchema, answer: echo }],
    [
      "hang",
      {
        description: "Takes note of its text, and never answers.",
        inputSchema,
        answer: () => new Promise(() => {}),
      },
    ],
  ]);
  version = CANARY_VERSION;
  /** Identities by token. */
  readonly #identities: Record<string, string>;

  constructor(identities: Record<string, string>) {
    super(listenerOf((request) => this.#serve(request)));
    this.#identities = identities;
  }

  get url(): string {
    return `${this.origin}/mcp`;
  }

  /** The calls whose `text` argument was this. */
  callsWith(text: string): Received[] {
    return this.received.filter((call) => call.arguments.text === text);
  }

  async #serve(request: Request): Promise<Response> {
    const identity = this.#identities[bearerToken(request.headers.get("authorization")) ?? ""];
    if (typeof identity !== "string") return new Response("Unauthorized", { status: 401 });
    return createMcpHandler(() => {
      const server = new Server(
        { name: "pantheon-canary", version: this.version },
        { capabilities: { tools: {} } },
      );
      server.setRequestHandler("tools/list", () => ({
        tools: [...this.tools].map(([name, { answer: _, ...tool }]) => ({ name, ...tool })),
      }));
      server.setRequestHandler("tools/call", ({ params: { name, arguments: args = {} } }) => {
        this.received.push({ tool: name, arguments: args, identity });
        return this.tools.get(name)?.answer(args) ?? { content: [], isError: true };
      });
      return server;
    }).fetch(request);
  }
}
