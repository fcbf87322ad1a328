import { createInterface } from "node:readline";
import { createParser } from "eventsource-parser";
import { Credential } from "../../shared/identity/credentials.ts";
import { authenticatedFetch } from "../../shared/identity/signed-request.ts";
import { CliError, type Command } from "../command.ts";
import { readText } from "../files.ts";

const REVISION_KEY = "io.modelcontextprotocol/protocolVersion";
const PARSE_ERROR = -32700;
const SERVER_ERROR = -32000;

interface Message {
  id?: string | number | null;
  method?: string;
  params?: { name?: unknown; _meta?: Record<string, unknown> };
}

function credentialIn(file: string): Credential {
  const text = readText(file);
  try {
    return Credential.parse(JSON.parse(text));
  } catch {
    throw new CliError(`${file} is not a credential file. \`pantheon keys issue WORKLOAD\` makes one.`);
  }
}

/** Over HTTP, the 2026 revision repeats parts of each message in headers. */
function headersFor({ method, params }: Message): Record<string, string> {
  const revision = params?._meta?.[REVISION_KEY];
  return {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    ...(typeof revision === "string" && {
      "mcp-protocol-version": revision,
      "mcp-method": String(method),
      ...(typeof params?.name === "string" && { "mcp-name": params.name }),
    }),
  };
}

function write(json: string): void {
  process.stdout.write(`${json}\n`);
}

function writeError(id: Message["id"], code: number, message: string, data?: unknown): void {
  if (id !== undefined) write(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message, data } }));
}

/** Messages pass as text in both directions, so that numbers keep their digits. Nothing is ever resent. */
async function forward(
  send: ReturnType<typeof authenticatedFetch>,
  line: string,
  message: Message,
): Promise<void> {
  const response = await send("/mcp", { method: "POST", headers: headersFor(message), body: line });
  if (response.headers.get("content-type")?.startsWith("text/event-stream")) {
    const parser = createParser({ onEvent: ({ data }) => data && write(data) });
    const decoder = new TextDecoder();
    for await (const chunk of response.body ?? []) parser.feed(decoder.decode(chunk, { stream: true }));
    return;
  }
  const text = await response.text();
  if (response.ok) return text === "" ? undefined : write(text);
  const body = JSON.parse(text);
  writeError(
    message.id,
    body.error?.code ?? SERVER_ERROR,
    body.error?.message ?? `${body.code}: ${body.safe_message}`,
    body.error?.data,
  );
}

export default {
  usage: "FILE",
  summary: "Be a stdio MCP server that signs each request with a credential file",
  async run({ args: [file = ""] }) {
    const send = authenticatedFetch(credentialIn(file));
    for await (const line of createInterface({ input: process.stdin })) {
      if (line.trim() === "") continue;
      let message: Message;
      try {
        message = { ...JSON.parse(line) };
      } catch {
        writeError(null, PARSE_ERROR, "This line is not JSON.");
        continue;
      }
      forward(send, line, message).catch(() =>
        writeError(
          message.id,
          SERVER_ERROR,
          "Pantheon did not answer, so it is not known whether this request arrived.",
        ),
      );
    }
  },
} satisfies Command;
