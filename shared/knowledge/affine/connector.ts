import gte from "semver/functions/gte.js";
import valid from "semver/functions/valid.js";
import * as z from "zod";
import { ok, type Result, refuse } from "../../errors/result.ts";
import { isObject } from "../../json/canonical.ts";
import { McpClient } from "../../mcp/client.ts";
import type { Bindings } from "../../platform/settings.ts";
import { reach } from "../../platform/upstream.ts";
import type { Memory } from "../../tools/connector.ts";
import { STALE_REVISION } from "../page.ts";
import type { AffineSettings } from "../settings.ts";

export const AFFINE_COMPONENT = "affine-mcp";
export const MIN_CONNECTOR_VERSION = "3.8.0";

export const TOO_OLD = refuse(
  "upstream_version_unsupported",
  "wrong_version",
  `The AFFiNE connector has no revisions. It must be affine-mcp-server ${MIN_CONNECTOR_VERSION} or later.`,
);
const IGNORES_REVISIONS = refuse(
  "upstream_version_unsupported",
  "no_expected_revision",
  "The AFFiNE connector offers no write that checks expectedRevision. Nothing was written.",
);
const WRONG_USER = refuse(
  "policy_denied",
  "wrong_identity",
  "The AFFiNE connector is not signed in as the user that the manifest names.",
);
const UNAVAILABLE = refuse("connector_unavailable", "affine_failed", "The AFFiNE connector did not answer.");
export const TOO_LARGE = refuse(
  "connector_unavailable",
  "affine_too_large",
  "The AFFiNE connector's answer is too large to read.",
);
const BUSY = refuse(
  "connector_unavailable",
  "affine_busy",
  "The AFFiNE connector is busy. Nothing was written.",
);
export const UNCONFIRMED = refuse("outcome_unknown", "unconfirmed", "AFFiNE did not confirm the write.");

const User = z.object({ id: z.string(), email: z.string(), disabled: z.boolean().optional() });
const Tools = z.object({
  tools: z.array(
    z.object({ name: z.string(), inputSchema: z.object({ properties: z.unknown().optional() }) }),
  ),
});

/** A result is in `structuredContent`, and as JSON in the first text. A failure may be bare text. */
function payloadOf(result: Record<string, unknown>): unknown {
  try {
    return result.structuredContent ?? JSON.parse((result.content as [{ text: string }])[0].text);
  } catch {
    return undefined;
  }
}

/** The wire to one `affine-mcp-server` process. */
export class AffineConnector {
  readonly #settings: AffineSettings;
  readonly #client: McpClient;

  constructor(settings: AffineSettings, env: Bindings, memory: Memory) {
    const { upstream } = settings;
    this.#settings = settings;
    this.#client = new McpClient({ send: reach(upstream, env), memory, memoryKey: `affine:${upstream.url}` });
  }

  /** Checks its version and its user. */
  async probe(): Promise<Result<{ version?: string }>> {
    const reached = await this.#client.ping();
    if (!reached.ok) return reached;
    const version = valid(reached.value.version);
    if (!version || !gte(version, MIN_CONNECTOR_VERSION)) return TOO_OLD;
    const user = await this.user();
    return user.ok ? reached : user;
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  /** An older connector takes `expectedRevision` without a word and overwrites, so its schema must list it. */
  async checksRevisions(): Promise<Result> {
    const listed = await this.#client.result("tools/list", {});
    if (!listed.ok) return listed;
    const tool = Tools.safeParse(listed.value).data?.tools.find(
      ({ name }) => name === "replace_doc_with_markdown",
    );
    const properties = tool?.inputSchema.properties;
    return isObject(properties) && "expectedRevision" in properties ? ok(null) : IGNORES_REVISIONS;
  }

  /** The id of the expected user. No tool names a page's last editor, so this is all the attribution there is. */
  async user(): Promise<Result<string>> {
    const user = await this.read("current_user", undefined, User);
    if (!user.ok) return user;
    const { id, email, disabled } = user.value;
    const isExpected =
      id === this.#settings.user || email.toLowerCase() === this.#settings.user.toLowerCase();
    return isExpected && !disabled ? ok(id) : WRONG_USER;
  }

  async read<Shape extends z.ZodType>(
    name: string,
    args: object | undefined,
    shape: Shape,
  ): Promise<Result<z.output<Shape>>> {
    const exchange = await this.#client.read(
      "tools/call",
      this.#call(name, args),
      this.#settings.upstream.timeoutMs,
    );
    if (exchange.kind === "rejected") return exchange.refusal;
    if (exchange.kind === "too-large") return TOO_LARGE;
    const result = exchange.kind === "replied" ? exchange.result : undefined;
    const parsed = result && !result.isError ? shape.safeParse(payloadOf(result)) : undefined;
    return parsed?.success ? ok(parsed.data) : UNAVAILABLE;
  }

  /** Sends it once. A failure that the connector does not explain may have left part of the write behind. */
  async write(name: string, args: object): Promise<Result<Record<string, unknown>>> {
    const exchange = await this.#client.send(
      "tools/call",
      this.#call(name, args),
      this.#settings.upstream.timeoutMs,
    );
    if (exchange.kind === "rejected") return exchange.refusal;
    const result = exchange.kind === "replied" ? exchange.result : undefined;
    const payload = result && payloadOf(result);
    if (!isObject(payload)) return UNCONFIRMED;
    if (payload.code === "STALE_DOCUMENT_REVISION") return STALE_REVISION;
    if (payload.code === "WRITE_QUEUE_FULL" || payload.code === "WRITE_QUEUE_TIMEOUT") return BUSY;
    return result?.isError ? UNCONFIRMED : ok(payload);
  }

  /** The connector's own workspace is only a default, so every call names ours. */
  #call(name: string, args: object | undefined): Record<string, unknown> {
    return { name, arguments: args ? { workspaceId: this.#settings.workspace, ...args } : {} };
  }
}
