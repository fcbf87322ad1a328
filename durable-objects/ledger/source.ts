import type { AuditEvent } from "../../shared/audit/record.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { ok, type Refusal, type Result, refuse } from "../../shared/errors/result.ts";
import { SECOND_MS, within } from "../../shared/platform/time.ts";
import type { ToolPolicy } from "../../shared/policy/policy.ts";
import type { ToolDefinition } from "../../shared/tools/connector.ts";
import { definitionHash, type UpstreamConnector } from "../../shared/tools/definition.ts";
import type { Books } from "./books.ts";
import type { Pin, Pins } from "./pins.ts";

/** How long a slow connector may hold up a listing or a request for approval, before its pins serve. */
const PATIENCE_MS = 3 * SECOND_MS;

export const WITHHELD = refuse(
  "policy_denied",
  "definition_changed",
  "The tool changed, and is withheld until the owner accepts that. Nothing ran.",
);
const NOT_OFFERED = refuse("connector_unavailable", "not_offered", "The connector does not offer this tool.");
const NOT_ANSWERED = refuse("connector_unavailable", "unreachable", "The connector has not answered yet.");

export interface SourceParts {
  /** The connector's name in the manifest. */
  name: string;
  /** Names its recheck job. */
  key: string;
  intervalMs: number;
  /** Whether a check costs a request for each tool, and so is too dear for every listing. */
  isCostly: boolean;
  policies: ToolPolicy[];
  connector(): UpstreamConnector;
  pins: Pins;
  books: Books;
}

/** Tools of one connector that are checked together, and how they stand against their pins. */
export class Source {
  readonly parts: SourceParts;
  /** Why the last check failed. */
  failure: Refusal | undefined;
  #pins: Map<string, Pin> | undefined;
  /** A Ledger that has just woken has not been listening, so it starts out in doubt. */
  #trustedUntilMs = 0;
  #doubts = 0;
  #checking: Promise<Result> | undefined;
  #askedAtMs = 0;
  #wasSlow = false;

  constructor(parts: SourceParts) {
    this.parts = parts;
  }

  get isTrusted(): boolean {
    return Date.now() < this.#trustedUntilMs;
  }

  doubt(): void {
    this.#doubts++;
    this.#trustedUntilMs = 0;
  }

  isPinned(name: string): boolean {
    return this.#known().has(name);
  }

  /** The pinned definition's hash, if that is what the upstream was last seen to offer. */
  standing(name: string): Result<string> {
    const pin = this.#known().get(name);
    if (!pin) return this.failure ?? (this.#checking ? NOT_ANSWERED : NOT_OFFERED);
    if (pin.seenHash === pin.pinnedHash) return ok(pin.pinnedHash);
    return pin.seenHash === null ? NOT_OFFERED : WITHHELD;
  }

  /** After the stored pins were changed from outside. */
  reload(): void {
    this.#pins = undefined;
  }

  /** Asks the upstream, for an agent's sake. From then on its pins are trusted, and we listen for changes. */
  async check(): Promise<Result> {
    const doubts = this.#doubts;
    // A check that is already under way may have been answered before the doubt arose.
    const isOwn = !this.#checking;
    const checked = await this.compare();
    if (!checked.ok) return checked;
    if (isOwn && doubts === this.#doubts) this.#trustedUntilMs = Date.now() + this.parts.intervalMs;
    this.parts.connector().listen();
    return checked;
  }

  /** Like `check`, but it waits only briefly, and for an agent not at all if the last check was slow. */
  async checkBriefly({ forOwner = false } = {}): Promise<void> {
    const checked = this.check();
    const patienceMs = this.#wasSlow && !forOwner ? 0 : this.#askedAtMs + PATIENCE_MS - Date.now();
    if (patienceMs > 0) await within(patienceMs, checked);
    else checked.catch((error) => logFailure("Checking a connector's tools", error));
  }

  /** Holds what the upstream offers against the pins. Callers that overlap share one request. */
  compare(): Promise<Result> {
    if (!this.#checking) this.#askedAtMs = Date.now();
    this.#checking ??= this.#compare().finally(() => {
      this.#checking = undefined;
      this.#wasSlow = Date.now() - this.#askedAtMs >= PATIENCE_MS;
    });
    return this.#checking;
  }

  #names(): string[] {
    return [...new Set(this.parts.policies.map(({ upstreamName }) => upstreamName))];
  }

  #known(): Map<string, Pin> {
    this.#pins ??= this.parts.pins.of(this.parts.name, this.#names());
    return this.#pins;
  }

  async #compare(): Promise<Result> {
    const { connector, books, key, intervalMs } = this.parts;
    const offered = await connector().definitions(this.#names());
    this.failure = offered.ok ? undefined : offered;
    if (!offered.ok) return offered;
    books.commits.now(() => {
      this.#record(new Map(offered.value.map((definition) => [definition.name, definition])));
      books.outbox.add("recheck", key, Date.now() + intervalMs);
    });
    return ok(null);
  }

  #record(offered: Map<string, ToolDefinition>): void {
    const { name: connector, pins, policies, books } = this.parts;
    // Read afresh and then forgotten, so that memory never runs ahead of a transaction that rolls back.
    const known = pins.of(connector, this.#names());
    this.reload();
    let added = 0;
    for (const name of this.#names()) {
      const [definition, pin] = [offered.get(name), known.get(name)];
      const hash = definition ? definitionHash(definition) : null;
      if (!pin && definition && hash) {
        pins.add(connector, definition, hash);
        added++;
      }
      if (!pin || pin.seenHash === hash) continue;

      pins.saw(connector, name, definition, hash);
      const status = hash === null ? "missing" : hash === pin.pinnedHash ? "restored" : "withheld";
      for (const { tool } of policies.filter(({ upstreamName }) => upstreamName === name)) {
        this.note({
          event_type: "tool.definition_changed",
          status,
          tool_id: tool,
          subject_id: hash ?? undefined,
        });
        if (status === "withheld") books.cancelWhere((call) => call.tool === tool, WITHHELD);
      }
    }
    if (added > 0) this.note({ event_type: "tool.definitions_pinned", status: "success", count: added });
  }

  note(event: AuditEvent): void {
    const { books, name } = this.parts;
    const { workload } = books.settings;
    books.audit.append({ ...event, workload_id: workload, connector_reference: `${workload}/${name}` });
  }
}
