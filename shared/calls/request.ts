import * as z from "zod";
import { TOO_LARGE } from "../errors/error.ts";
import { refuse } from "../errors/result.ts";
import { isObject, type JsonObject } from "../json/canonical.ts";

export const MAX_REQUEST_BYTES = 8 * 1024 * 1024;

export const REQUEST_TOO_LARGE = refuse(
  "validation_failed",
  TOO_LARGE,
  `The request is larger than ${MAX_REQUEST_BYTES} bytes.`,
);

export const OpaqueId = z.string().regex(/^[!-~]{1,200}$/, "use up to 200 ASCII characters without spaces");
export const Purpose = z.string().min(1).max(500);

/** Strict, so that a `caller`, connector or account field is refused and not ignored. */
export const ToolRequest = z.strictObject({
  schema: z.literal("pantheon.tool-request.v1"),
  request_id: OpaqueId,
  tool: z.string().max(200),
  // Checked but not copied, so that every key arrives as it was sent.
  arguments: z.custom<JsonObject>(isObject, "must be an object"),
  task_id: OpaqueId,
  purpose: Purpose,
});
export type ToolRequest = z.infer<typeof ToolRequest>;

export interface CallRequest extends Omit<ToolRequest, "schema"> {
  /** MCP has no request ids, so over it ours is made up. `owner` is a call from the console or CLI. */
  via: "http" | "mcp" | "owner";
}
