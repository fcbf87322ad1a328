import { ACTION_CHANGED } from "../../shared/calls/call.ts";
import type { ListedTool } from "../../shared/calls/service.ts";
import { ok, type Refusal, type Result, refuse } from "../../shared/errors/result.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { type Judge, judgeOf, MISFIT } from "../../shared/policy/judge.ts";
import type { ToolPolicy } from "../../shared/policy/policy.ts";
import { BuiltInConnector } from "../../shared/tools/built-in-connector.ts";
import { BUILT_IN_TOOLS } from "../../shared/tools/built-in-tools.ts";
import type { Connector, Host, ToolDefinition } from "../../shared/tools/connector.ts";
import { definitionHash, publishedSchema } from "../../shared/tools/definition.ts";
import { mcpName } from "../../shared/tools/names.ts";
import type { Pins } from "./pins.ts";
import type { Source } from "./source.ts";

const NO_SUCH_TOOL = refuse("policy_denied", "unlisted_tool", "This workload has no such tool. Nothing ran.");
const DISABLED = refuse(
  "policy_denied",
  "capability_disabled",
  "This tool's capability is not enabled. Nothing ran.",
);
/** The precise mistake would show the agent a rule or a fixed argument, so only the owner gets it. */
const MISCONFIGURED = refuse(
  "policy_denied",
  MISFIT,
  "This tool is withheld, because its manifest entry does not fit its schema. Nothing ran.",
);

export interface Tool {
  policy: ToolPolicy;
  connector: Connector;
  definition: ToolDefinition;
  definitionHash: string;
  judge: Judge;
  idempotent: boolean;
}

export interface Entry {
  policy: ToolPolicy;
  /** Absent for a built-in tool, whose definition changes only with our own code and is not pinned. */
  source?: Source;
  built?: { hash: string; tool: Promise<Result<Tool>> };
}

/** The tools that a workload has: its manifest entries, each joined to a pinned definition on first use. */
export class Catalogue {
  readonly entries: Entry[];
  readonly sources: Source[];
  readonly #host: Host;
  readonly #pins: Pins;
  readonly #byName = new Map<string, Entry>();

  constructor(host: Host, pins: Pins, sources: Source[]) {
    this.#host = host;
    this.#pins = pins;
    this.sources = sources;
    const sourceOf = new Map(
      sources.flatMap((source) => source.parts.policies.map((policy) => [policy, source])),
    );
    this.entries = host.settings.tools.map((policy) => ({ policy, source: sourceOf.get(policy) }));
    for (const entry of this.entries)
      this.#byName.set(entry.policy.tool, entry).set(mcpName(entry.policy.tool), entry);
  }

  policy(name: string): ToolPolicy | undefined {
    return this.#byName.get(name)?.policy;
  }

  /** With `fresh`, the upstream is asked now, and its failure to answer is the result. */
  async find(name: string, { fresh = false, asOwner = false } = {}): Promise<Result<Tool>> {
    const entry = this.#byName.get(name);
    if (!entry || (!asOwner && this.isOwnerOnly(entry.policy))) return NO_SUCH_TOOL;
    const { policy, source } = entry;
    if (!this.isOn(policy)) return DISABLED;

    if (source && (fresh || (!source.isTrusted && !source.isPinned(policy.upstreamName)))) {
      const checked = await source.check();
      if (!checked.ok) return checked;
    } else if (source && !source.isTrusted) {
      await source.checkBriefly();
    }
    const tool = await this.toolOf(entry);
    return !tool.ok && tool.reason === MISFIT ? MISCONFIGURED : tool;
  }

  /** Why a tool that was found earlier no longer stands as it did. It asks no upstream. */
  changeTo({ policy, definitionHash }: Tool): Refusal | undefined {
    const standing = this.#byName.get(policy.tool)?.source?.standing(policy.upstreamName);
    if (standing && !standing.ok) return standing;
    return standing && standing.value !== definitionHash ? ACTION_CHANGED : undefined;
  }

  /** Just before a call is sent. An upstream that is in doubt, and will not show its tools, gets no call. */
  async confirm(tool: Tool): Promise<Result> {
    const source = this.#byName.get(tool.policy.tool)?.source;
    const checked = source && !source.isTrusted ? await source.check() : undefined;
    return checked?.ok === false ? checked : (this.changeTo(tool) ?? ok(null));
  }

  async list(): Promise<ListedTool[]> {
    const inUse = this.sources.filter(({ parts }) => parts.policies.some((policy) => this.isOn(policy)));
    // An agent lists when it connects, which is the best moment to notice a change that nobody announced.
    const due = inUse.filter(({ parts, isTrusted }) => !parts.isCostly || !isTrusted);
    await Promise.all(due.map((source) => source.checkBriefly()));
    const shown = this.entries.filter(({ policy }) => this.isOn(policy) && !this.isOwnerOnly(policy));
    const tools = await Promise.all(shown.map((entry) => this.toolOf(entry)));
    return tools.flatMap((tool) => {
      if (!tool.ok) return [];
      const { policy, definition } = tool.value;
      const inputSchema = publishedSchema(definition.inputSchema, Object.keys(policy.fixed ?? {}));
      return [{ name: policy.tool, description: definition.description, inputSchema, risk: policy.risk }];
    });
  }

  isOn(policy: ToolPolicy): boolean {
    return policy.needs.every((capability) => isEnabled(this.#host.settings, capability));
  }

  isOwnerOnly(policy: ToolPolicy): boolean {
    return BUILT_IN_TOOLS.get(policy.tool)?.ownerOnlyWith !== undefined;
  }

  /** As things stand. It asks no upstream. */
  toolOf(entry: Entry): Result<Tool> | Promise<Result<Tool>> {
    const standing = entry.source?.standing(entry.policy.upstreamName) ?? ok("");
    if (!standing.ok) return standing;
    if (entry.built?.hash !== standing.value)
      entry.built = { hash: standing.value, tool: this.#build(entry, standing.value) };
    return entry.built.tool;
  }

  async #build({ policy, source }: Entry, pinnedHash: string): Promise<Result<Tool>> {
    const builtIn = BUILT_IN_TOOLS.get(policy.tool);
    const connector = source?.parts.connector() ?? (builtIn && new BuiltInConnector(builtIn, this.#host));
    const offered = source
      ? ok([this.#pins.definition(source.parts.name, policy.upstreamName)])
      : await connector?.definitions();
    const definition = offered?.ok ? offered.value[0] : undefined;
    if (!connector || !definition) return NO_SUCH_TOOL;
    const judge = await judgeOf(policy, definition.inputSchema);
    if (!judge.ok) return judge;
    return ok({
      policy,
      connector,
      definition,
      definitionHash: pinnedHash || definitionHash(definition),
      judge: judge.value,
      idempotent: builtIn?.idempotent ?? false,
    });
  }
}
