import type { ListedTool } from "../../shared/calls/service.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { canonicalJson } from "../../shared/json/canonical.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { MINUTE_MS, SECOND_MS, within } from "../../shared/platform/time.ts";
import type { ToolPolicy } from "../../shared/policy/policy.ts";
import { type ArgumentCheck, argumentCheck } from "../../shared/tools/arguments.ts";
import { BuiltInConnector } from "../../shared/tools/built-in-connector.ts";
import { BUILT_IN_TOOLS } from "../../shared/tools/built-in-tools.ts";
import type { Connector, Host, ToolDefinition } from "../../shared/tools/connector.ts";
import { connectorFor } from "../../shared/tools/connectors.ts";
import { mcpName } from "../../shared/tools/names.ts";

const RECHECK_INTERVAL_MS = 5 * MINUTE_MS;

/** How long a slow connector may hold up a listing or a call, before its pinned definitions serve. */
const RECHECK_DEADLINE_MS = 3 * SECOND_MS;

const NO_SUCH_TOOL = refuse("policy_denied", "unlisted_tool", "This workload has no such tool. Nothing ran.");
const DISABLED = refuse(
  "policy_denied",
  "capability_disabled",
  "This tool's capability is not enabled. Nothing ran.",
);
const WITHHELD = refuse(
  "policy_denied",
  "definition_changed",
  "The tool changed, and is withheld until the owner accepts that. Nothing ran.",
);
const NOT_OFFERED = refuse("connector_unavailable", "not_offered", "The connector does not offer this tool.");

export interface Tool {
  policy: ToolPolicy;
  connector: Connector;
  definition: ToolDefinition;
  definitionHash: string;
  check: ArgumentCheck;
  idempotent: boolean;
}

interface Source {
  connector: Connector;
  policies: ToolPolicy[];
  /** By the manifest's name. A tool that has never been seen is absent. */
  tools: Map<string, Result<Tool>>;
  checkedAtMs: number;
  checking?: Promise<Result>;
}

/** The tools that a workload has: its manifest entries, each joined to a pinned definition. */
export class Catalogue {
  readonly #sql: SqlStorage;
  readonly #host: Host;
  readonly #sources = new Map<string, Source>();
  readonly #entries = new Map<string, { policy: ToolPolicy; source: Source }>();

  constructor(sql: SqlStorage, host: Host) {
    this.#sql = sql;
    this.#host = host;
    for (const policy of host.settings.tools) {
      const source = this.#sourceOf(policy);
      source.policies.push(policy);
      this.#entries.set(policy.tool, { policy, source }).set(mcpName(policy.tool), { policy, source });
    }
    for (const source of this.#sources.values()) this.#loadPins(source);
  }

  policy(name: string): ToolPolicy | undefined {
    return this.#entries.get(name)?.policy;
  }

  /** With `fresh`, the upstream is asked now, and its failure to answer is the result. */
  async find(name: string, { fresh = false, asOwner = false } = {}): Promise<Result<Tool>> {
    const entry = this.#entries.get(name);
    if (!entry || (!asOwner && this.#isOwnerOnly(entry.policy))) return NO_SUCH_TOOL;
    const { policy, source } = entry;
    if (!this.#isOn(policy)) return DISABLED;

    if (fresh || !source.tools.has(policy.tool)) {
      const checked = await this.#recheck(source);
      if (!checked.ok) return checked;
    } else if (this.#isStale(source)) {
      await within(RECHECK_DEADLINE_MS, this.#recheck(source));
    }
    return source.tools.get(policy.tool) ?? NOT_OFFERED;
  }

  async list(): Promise<ListedTool[]> {
    const stale = [...this.#sources.values()].filter(
      (source) => this.#isStale(source) && source.policies.some((policy) => this.#isOn(policy)),
    );
    await within(RECHECK_DEADLINE_MS, Promise.all(stale.map((source) => this.#recheck(source))));
    return this.#host.settings.tools.flatMap((policy) => {
      const tool = this.#entries.get(policy.tool)?.source.tools.get(policy.tool);
      if (!tool?.ok || !this.#isOn(policy) || this.#isOwnerOnly(policy)) return [];
      return [{ ...tool.value.definition, name: policy.tool, risk: policy.risk }];
    });
  }

  #isOn(policy: ToolPolicy): boolean {
    return policy.needs.every((capability) => isEnabled(this.#host.settings, capability));
  }

  #isOwnerOnly(policy: ToolPolicy): boolean {
    return BUILT_IN_TOOLS.get(policy.tool)?.ownerOnlyWith !== undefined;
  }

  #isStale(source: Source): boolean {
    return Date.now() - source.checkedAtMs >= RECHECK_INTERVAL_MS;
  }

  #sourceOf(policy: ToolPolicy): Source {
    const key = policy.connector ?? `built-in ${policy.tool}`;
    const known = this.#sources.get(key);
    if (known) return known;
    const builtIn = BUILT_IN_TOOLS.get(policy.tool);
    const markStale = (): void => {
      source.checkedAtMs = 0;
    };
    const connector = builtIn
      ? new BuiltInConnector(builtIn, this.#host)
      : connectorFor(key, this.#host, markStale);
    const source: Source = { connector, policies: [], tools: new Map(), checkedAtMs: 0 };
    this.#sources.set(key, source);
    return source;
  }

  #recheck(source: Source): Promise<Result> {
    source.checking ??= this.#compare(source).finally(() => {
      source.checking = undefined;
    });
    return source.checking;
  }

  async #compare(source: Source): Promise<Result> {
    const offered = await source.connector.definitions();
    if (!offered.ok) return offered;
    source.checkedAtMs = Date.now();
    const byName = new Map(offered.value.map((definition) => [definition.name, definition]));
    for (const policy of source.policies) {
      const definition = byName.get(policy.upstreamName);
      const seen = definition ? canonicalJson(definition) : null;
      // Built-in definitions change only with our own code, so they are not pinned.
      if (policy.connector === undefined) this.#hold(source, policy, seen ?? "", seen);
      else this.#pin(policy, seen);
    }
    this.#loadPins(source);
    return ok(null);
  }

  #pin({ connector = "", upstreamName }: ToolPolicy, seen: string | null): void {
    const update = "UPDATE pins SET seen = ?3 WHERE connector = ?1 AND name = ?2 AND seen IS NOT ?3";
    this.#sql.exec(update, connector, upstreamName, seen);
    if (seen !== null)
      this.#sql.exec("INSERT OR IGNORE INTO pins VALUES (?1, ?2, ?3, ?3)", connector, upstreamName, seen);
  }

  #loadPins(source: Source): void {
    for (const policy of source.policies) {
      const [pin] = this.#sql
        .exec<{ pinned: string; seen: string | null }>(
          "SELECT pinned, seen FROM pins WHERE connector = ? AND name = ?",
          policy.connector ?? "",
          policy.upstreamName,
        )
        .toArray();
      if (pin) this.#hold(source, policy, pin.pinned, pin.seen);
    }
  }

  #hold({ connector, tools }: Source, policy: ToolPolicy, pinned: string, seen: string | null): void {
    if (seen !== pinned) {
      tools.set(policy.tool, seen === null ? NOT_OFFERED : WITHHELD);
      return;
    }
    const definition: ToolDefinition = JSON.parse(pinned);
    const idempotent = BUILT_IN_TOOLS.get(policy.tool)?.idempotent ?? false;
    const check = argumentCheck(definition.inputSchema);
    tools.set(
      policy.tool,
      ok({ policy, connector, definition, definitionHash: sha256(pinned), check, idempotent }),
    );
  }
}
