import { refuse } from "../errors/result.ts";
import { isObject } from "../json/canonical.ts";
import type { Outcome } from "../tools/connector.ts";
import { MAX_REPLY_BYTES, type Message } from "./exchange.ts";
import { type Exchange, META } from "./wire.ts";

/** JSON-RPC errors that say the request was never acted on: invalid request, method, parameters or headers. */
const NOT_ATTEMPTED = new Set([-32600, -32601, -32602, -32020]);

const REJECTED = refuse(
  "validation_failed",
  "upstream_rejected",
  "The connector rejected the call as invalid.",
);

export function textBlock(text: string): Message {
  return { type: "text", text };
}

/** An MCP tool result, less what concerns only the connection that it came over. */
export function answered({ resultType: _, _meta, ...result }: Message): Outcome {
  result.content ??= [];
  if (!Array.isArray(result.content)) return notDelivered("its `content` is not a list");
  const meta = Object.entries(isObject(_meta) ? _meta : {}).filter(([key]) => !key.startsWith(META));
  if (meta.length > 0) result._meta = Object.fromEntries(meta);
  try {
    return { kind: "answered", result: JSON.stringify(result), isError: result.isError === true };
  } catch {
    return notDelivered("it is nested too deeply");
  }
}

function notDelivered(why: string): Outcome {
  return answered({ content: [textBlock(`The tool ran, but its result cannot be delivered: ${why}.`)] });
}

export function outcomeOf(exchange: Exchange): Outcome {
  if (exchange.kind === "rejected") return { kind: "refused", refusal: exchange.refusal };
  if (exchange.kind === "lost") return { kind: "lost", reason: "no_reply" };
  if (exchange.kind === "too-large") return notDelivered(`it is too large (over ${MAX_REPLY_BYTES} bytes)`);
  if (exchange.error && NOT_ATTEMPTED.has(exchange.error.code)) return { kind: "refused", refusal: REJECTED };
  if (!isObject(exchange.result)) return { kind: "lost", reason: "upstream_error" };
  const { resultType = "complete" } = exchange.result;
  return resultType === "complete"
    ? answered(exchange.result)
    : { kind: "lost", reason: "upstream_wants_input" };
}
