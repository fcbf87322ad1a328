import { isJsonContentType, PROTOCOL_VERSION_META_KEY } from "@modelcontextprotocol/server";
import { isObject } from "../../shared/json/canonical.ts";

/** A request without the header, as `connect` sends it, counts as the first of these. */
const REVISIONS = [null, "2025-03-26", "2025-06-18", "2025-11-25"];

/** Checked by hand: where the runtime forbids `eval`, a zod schema would be 4% of the whole call. */
function isPlainCall({ jsonrpc, id, method, params, ...others }: Record<string, unknown>): boolean {
  const { name, arguments: args = {}, _meta = {}, ...otherParams } = isObject(params) ? params : {};
  return (
    jsonrpc === "2.0" &&
    (typeof id === "string" || Number.isSafeInteger(id)) &&
    method === "tools/call" &&
    typeof name === "string" &&
    isObject(args) &&
    isObject(_meta) &&
    !(PROTOCOL_VERSION_META_KEY in _meta) &&
    Object.keys(others).length + Object.keys(otherParams).length === 0
  );
}

/**
 * The id of a faultless 2025 `tools/call`, which is answered without setting an SDK server up for it: that
 * is a large part of the cost of a call. Anything else, and so every protocol error, is the SDK's.
 */
export function plainCallId({ method, headers }: Request, message: unknown): string | number | undefined {
  const accept = headers.get("accept") ?? "";
  const isPlain =
    method === "POST" &&
    REVISIONS.includes(headers.get("mcp-protocol-version")) &&
    isJsonContentType(headers.get("content-type")) &&
    accept.includes("application/json") &&
    accept.includes("text/event-stream");
  return isPlain && isObject(message) && isPlainCall(message) ? (message.id as string | number) : undefined;
}
