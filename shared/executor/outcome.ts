import { type Refusal, refuse } from "../errors/result.ts";
import { isObject } from "../json/canonical.ts";
import { parseKeepingDigits } from "../json/exact.ts";
import type { Message } from "../mcp/exchange.ts";
import { answered, textBlock } from "../mcp/outcome.ts";
import type { Outcome } from "../tools/connector.ts";
import type { Dialect } from "./dialect.ts";

/** Executor's errors that come before it calls anything. Their own text names other tools, and is dropped. */
const NOT_ATTEMPTED = new Map<unknown, Refusal>([
  [
    "tool_not_found",
    refuse("connector_unavailable", "not_offered", "Executor does not offer this tool. Nothing ran."),
  ],
  [
    "tool_blocked",
    refuse("policy_denied", "executor_blocked", "Executor's own policy blocks this tool. Nothing ran."),
  ],
  [
    "connection_rejected",
    refuse(
      "connector_unavailable",
      "executor_connection",
      "Executor could not connect to the service. Nothing ran.",
    ),
  ],
  [
    "invalid_tool_arguments",
    refuse("validation_failed", "upstream_rejected", "Executor rejected the arguments. Nothing ran."),
  ],
]);

const MISSING_OR_BLOCKED = refuse(
  "policy_denied",
  "executor_blocked",
  "Executor no longer offers this tool, or its own policy blocks it. Nothing ran.",
);

const PAUSED = refuse(
  "policy_denied",
  "executor_paused",
  "Executor wanted an approval of its own, which Pantheon declined. Nothing ran. The owner must give this tool an `approve` policy in Executor.",
);

/** A timeout, a dropped socket and an upstream's error all look alike, and each may follow an effect. */
const INTERNAL_ERROR: Outcome = { kind: "lost", reason: "executor_error" };

const ROUNDED = "[number too large for Executor to carry exactly]";

/** Executor reads results as doubles, so a whole number beyond 2^53 may already have lost its last digits. */
function withoutRoundedNumbers(data: unknown): { data: unknown; notices: Message[] } {
  const text = JSON.stringify(data ?? null);
  if (!/\d{16}/.test(text)) return { data, notices: [] };
  const keys = new Set<string>();
  const kept = JSON.stringify(data, (key, value) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER || Math.abs(value) >= 1e21)
      return value;
    keys.add(JSON.stringify(key.slice(0, 80)));
    return ROUNDED;
  });
  const notice = `Executor may have rounded the numbers in ${[...keys].slice(0, 5).join(", ")}, so they are withheld.`;
  return { data: parseKeepingDigits(kept), notices: keys.size > 0 ? [textBlock(notice)] : [] };
}

/** An MCP integration's data is a tool result already. Any other integration's becomes one. */
function success(value: unknown): Outcome {
  const { data, notices } = withoutRoundedNumbers(value);
  const isResult =
    isObject(data) &&
    Array.isArray(data.content) &&
    data.content.every((block) => isObject(block) && typeof block.type === "string") &&
    Object.keys(data).every((key) => ["content", "structuredContent", "isError", "_meta"].includes(key));
  if (isResult) return answered({ ...data, content: [...(data.content as unknown[]), ...notices] });
  const content = [textBlock(typeof data === "string" ? data : JSON.stringify(data ?? null)), ...notices];
  return answered({ content, structuredContent: isObject(data) ? data : undefined });
}

function failure(error: unknown): Outcome {
  if (!isObject(error)) return INTERNAL_ERROR;
  const refusal = NOT_ATTEMPTED.get(error.code);
  if (refusal) return { kind: "refused", refusal };
  const details = isObject(error.details) ? error.details : {};
  if (error.code === "mcp_tool_error" && Array.isArray(details.content))
    return answered({ content: details.content, isError: true });
  // Only the service's own "no" shows that it is over. A gateway's 504, say, does not.
  const isFinal =
    error.code === "mcp_tool_error" || (Number(error.status) >= 400 && Number(error.status) < 500);
  return isFinal ? answered({ content: [textBlock(String(error.message))], isError: true }) : INTERNAL_ERROR;
}

/** What `invoke` turns away itself comes as bare text. The error of a call that it made is always structured. */
function turnedAway({ content }: Message): Outcome {
  const [block] = Array.isArray(content) ? content : [];
  const text = isObject(block) ? String(block.text) : "";
  if (text.startsWith("Tool not found or blocked")) return { kind: "refused", refusal: MISSING_OR_BLOCKED };
  return text.startsWith("Invalid arguments for tool")
    ? failure({ code: "invalid_tool_arguments" })
    : INTERNAL_ERROR;
}

/** The execution that waits for an answer, if this result is a pause. */
export function pausedExecution({ structuredContent: value }: Message): unknown {
  return isObject(value) && value.status === "waiting_for_interaction" ? value.executionId : undefined;
}

/** Executor's own pause is an empty form that quotes the arguments. Any other is the service asking, mid-call. */
function pause(interaction: unknown): Outcome {
  const { message, requestedSchema: form } = isObject(interaction) ? interaction : {};
  const isEmpty = isObject(form) && Object.keys(form.properties ?? {}).length === 0;
  return isEmpty && String(message).includes("\n\nArguments:\n")
    ? { kind: "refused", refusal: PAUSED }
    : { kind: "lost", reason: "upstream_wants_input" };
}

/** What the result of Executor's `execute` or `invoke` says of the one call that it made. */
export function executorOutcome(dialect: Dialect, result: Message): Outcome {
  const envelope = isObject(result.structuredContent) ? result.structuredContent : {};
  const { status, result: value } = envelope;
  if (status === "waiting_for_interaction") return pause(envelope.interaction);
  if (dialect === "program") {
    if (status !== "completed" || !isObject(value)) return INTERNAL_ERROR;
    return value.ok === true ? success(value.data) : failure(value.error);
  }
  if (result.isError === true) return result.structuredContent ? failure(envelope.error) : turnedAway(result);
  // Passthrough wraps most results, and forwards some MCP results as they are.
  return success(status === "completed" && "result" in envelope && "logs" in envelope ? value : result);
}
