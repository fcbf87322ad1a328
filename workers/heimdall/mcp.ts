import {
  type CallToolResult,
  createMcpHandler,
  isLegacyRequest,
  Server,
  type Tool,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import type { Reply } from "../../shared/calls/reply.ts";
import { refused } from "../../shared/calls/reply.ts";
import { type CallRequest, OpaqueId, Purpose } from "../../shared/calls/request.ts";
import type { ListedTool } from "../../shared/calls/service.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { errorResponse } from "../../shared/errors/error.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { INTERNAL_ERROR, type Result, refuse } from "../../shared/errors/result.ts";
import { type Identity, NOT_AUTHENTICATED } from "../../shared/identity/credentials.ts";
import { isObject, type JsonObject } from "../../shared/json/canonical.ts";
import { parseExact, parseKeepingDigits } from "../../shared/json/exact.ts";
import { mcpName } from "../../shared/tools/names.ts";
import type { Authenticated } from "./authenticate.ts";
import { type Env, ledgerOf } from "./env.ts";

const SERVER_INFO = { name: "heimdall", version: "1" };

const INSTRUCTIONS =
  "Some tools need the owner's approval. Such a call answers approval_required and runs by itself once " +
  "approved: collect its result with approval_status, and do not send it again.";

const CLAIMS_IDENTITY = refuse(
  "validation_failed",
  "claims_identity",
  "A request cannot name its caller or connector. Nothing ran.",
);
const BATCH = refuse("validation_failed", "batch", "Send one JSON-RPC message in each request.");

type Params = Record<string, unknown>;

function listed({ name, description, inputSchema, risk }: ListedTool): Tool {
  // No `outputSchema`: a refusal's structured content would not match it, and clients would throw.
  return {
    name: mcpName(name),
    description,
    inputSchema: inputSchema as Tool["inputSchema"],
    annotations: { readOnlyHint: risk === "read" },
  };
}

/** A refusal is an ordinary result: three `isError` results in a row make Hermes block every tool. */
function resultOf(reply: Reply): CallToolResult {
  if (!reply.ok) {
    return {
      content: [{ type: "text", text: `${reply.body.code}: ${reply.body.safe_message}` }],
      structuredContent: reply.body,
    };
  }
  const result = parseKeepingDigits(reply.result) as CallToolResult;
  if (!reply.repeatOf) return result;
  const text =
    "This repeats an earlier call, which did not run a second time. The result above is that call's.";
  return {
    ...result,
    content: [...result.content, { type: "text", text }],
    _meta: { ...result._meta, repeat_of: reply.repeatOf },
  };
}

function callRequestOf({ name, arguments: args = {}, _meta }: Params): CallRequest {
  const requestId = newId("req");
  const meta = isObject(_meta) ? _meta : {};
  return {
    via: "mcp",
    request_id: requestId,
    task_id: (meta.task_id !== undefined && OpaqueId.safeParse(meta.task_id).data) || requestId,
    purpose: (meta.purpose !== undefined && Purpose.safeParse(meta.purpose).data) || "mcp tool call",
    tool: name as string,
    arguments: args as JsonObject,
  };
}

/** Takes the parameters as we parsed them: the SDK's copy has lost unknown and `__proto__` keys. */
async function call(env: Env, identity: Identity, params: Params, exact: Result): Promise<Reply> {
  const refusal = !exact.ok
    ? exact
    : "caller" in params || "connector" in params
      ? CLAIMS_IDENTITY
      : undefined;
  try {
    return await (refusal
      ? ledgerOf(env).refuseMalformed(identity, refusal)
      : ledgerOf(env).call(identity, callRequestOf(params)));
  } catch (error) {
    logFailure("A call", error);
    return refused(INTERNAL_ERROR);
  }
}

/** Both generations get plain JSON. It costs far less than an event stream, and its status can still be 401. */
async function answer(server: Server, request: Request, parsedBody: unknown): Promise<Response> {
  if (request.method !== "POST" || !(await isLegacyRequest(request, parsedBody))) {
    return createMcpHandler(() => server).fetch(request, { parsedBody });
  }
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: undefined,
    enableJsonResponse: true,
  });
  await server.connect(transport);
  return transport.handleRequest(request, { parsedBody });
}

/**
 * Puts the result into the SDK's envelope. Given the result itself, the SDK would drop the keys that it does
 * not know, and answer "invalid parameters" for a call that has run.
 */
async function withResult(response: Response, result: CallToolResult): Promise<Response> {
  const envelope = await response.json<{ result: CallToolResult }>();
  const { _meta, resultType } = envelope.result;
  const whole = { ...result, resultType, _meta: _meta ? { ...result._meta, ..._meta } : result._meta };
  return Response.json({ ...envelope, result: resultType ? whole : for2025(whole) });
}

/** The 2025 revisions carry only an object as structured content. */
function for2025(result: CallToolResult): CallToolResult {
  const { structuredContent } = result;
  return structuredContent === undefined || isObject(structuredContent)
    ? result
    : { ...result, structuredContent: { result: structuredContent } };
}

export async function serveMcp(
  env: Env,
  { identity, body }: Authenticated,
  request: Request,
): Promise<Response> {
  const { value: message, exact } = parseExact(body);
  if (Array.isArray(message)) return errorResponse(BATCH);
  if (request.method === "POST" && message === undefined && !exact.ok) return errorResponse(exact);

  // A call is checked for revocation and replay inside its own transaction.
  const params =
    isObject(message) && message.method === "tools/call" && isObject(message.params)
      ? message.params
      : undefined;
  if (!params) {
    const entered = await ledgerOf(env).enter(identity);
    if (!entered.ok) return errorResponse(entered);
  }

  let reply: Reply | undefined;
  const server = new Server(SERVER_INFO, { capabilities: { tools: {} }, instructions: INSTRUCTIONS });
  if (params) {
    server.setRequestHandler("tools/call", async () => {
      reply = await call(env, identity, params, exact);
      return { content: [] };
    });
  } else {
    server.setRequestHandler("tools/list", async () => ({
      tools: (await ledgerOf(env).tools()).map(listed),
    }));
  }

  const response = await answer(server, request, message);
  if (reply?.ok === false && reply.refusal.code === "authentication_failed")
    return errorResponse(NOT_AUTHENTICATED);
  return reply ? withResult(response, resultOf(reply)) : response;
}
