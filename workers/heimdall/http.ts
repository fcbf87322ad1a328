import type { Reply } from "../../shared/calls/reply.ts";
import { OpaqueId, ToolRequest } from "../../shared/calls/request.ts";
import { errorResponse } from "../../shared/errors/error.ts";
import { validate } from "../../shared/errors/validate.ts";
import { isObject } from "../../shared/json/canonical.ts";
import { parseExact } from "../../shared/json/exact.ts";
import type { Authenticated } from "./authenticate.ts";
import { type Env, ledgerOf } from "./env.ts";

export async function listTools(env: Env, { identity }: Authenticated): Promise<Response> {
  const entered = await ledgerOf(env).enter(identity);
  return entered.ok ? Response.json({ tools: await ledgerOf(env).tools() }) : errorResponse(entered);
}

function responseOf(reply: Reply): Response {
  if (!reply.ok) return errorResponse(reply.refusal, reply.body);
  // The result is spliced in as text, so that its numbers keep their digits.
  const head = JSON.stringify({
    schema: "pantheon.tool-result.v1",
    request_id: reply.requestId,
    repeat_of: reply.repeatOf,
  });
  return new Response(`${head.slice(0, -1)},"result":${reply.result}}`, {
    headers: { "content-type": "application/json" },
  });
}

export async function callTool(env: Env, { identity, body }: Authenticated): Promise<Response> {
  const { value, exact } = parseExact(body);
  const request = exact.ok ? validate(ToolRequest, value) : exact;
  if (request.ok) return responseOf(await ledgerOf(env).call(identity, { ...request.value, via: "http" }));

  const requestId = OpaqueId.safeParse(isObject(value) && value.request_id).data;
  return responseOf(await ledgerOf(env).refuseMalformed(identity, request, requestId));
}
