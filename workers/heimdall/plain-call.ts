import { isJsonContentType, PROTOCOL_VERSION_META_KEY } from "@modelcontextprotocol/server";
import * as z from "zod";
import { isObject } from "../../shared/json/canonical.ts";

const REVISIONS = ["2025-03-26", "2025-06-18", "2025-11-25"];

const PlainCall = z.strictObject({
  jsonrpc: z.literal("2.0"),
  id: z.union([z.string(), z.int()]),
  method: z.literal("tools/call"),
  params: z.strictObject({
    name: z.string(),
    arguments: z.custom(isObject).optional(),
    _meta: z.custom((meta) => isObject(meta) && !(PROTOCOL_VERSION_META_KEY in meta)).optional(),
  }),
});

/**
 * The id of a faultless 2025 `tools/call`, which is answered without setting an SDK server up for it: that
 * is a large part of the cost of a call. Anything else, and so every protocol error, is the SDK's.
 */
export function plainCallId({ method, headers }: Request, message: unknown): string | number | undefined {
  const accept = headers.get("accept") ?? "";
  const isPlain =
    method === "POST" &&
    REVISIONS.includes(headers.get("mcp-protocol-version") ?? "") &&
    isJsonContentType(headers.get("content-type")) &&
    accept.includes("application/json") &&
    accept.includes("text/event-stream");
  return isPlain ? PlainCall.safeParse(message).data?.id : undefined;
}
