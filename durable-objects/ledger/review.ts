import { NOT_FOUND } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { timestamp } from "../../shared/platform/time.ts";
import { MISFIT } from "../../shared/policy/judge.ts";
import { textDiff } from "../../shared/text/diff.ts";
import { definitionText } from "../../shared/tools/definition.ts";
import type { Acceptance, ToolChange, ToolReport } from "../../shared/tools/review.ts";
import type { Books } from "./books.ts";
import type { Catalogue, Entry } from "./catalogue.ts";
import type { Pins } from "./pins.ts";
import { WITHHELD } from "./source.ts";

const NO_SUCH_TOOL = refuse("validation_failed", NOT_FOUND, "This workload has no such upstream tool.");
const NOT_THAT_CHANGE = refuse(
  "conflict",
  "change_superseded",
  "This is not the change that is waiting: the tool changed again, or it was already accepted. Look at it anew.",
);

/** The catalogue as the owner sees it: how each tool stands, and the changes that wait to be accepted. */
export class Review {
  readonly #books: Books;
  readonly #catalogue: Catalogue;
  readonly #pins: Pins;

  constructor(books: Books, catalogue: Catalogue, pins: Pins) {
    this.#books = books;
    this.#catalogue = catalogue;
    this.#pins = pins;
  }

  /** It asks every upstream, and waits only briefly for a slow one. */
  async report(): Promise<ToolReport[]> {
    const { sources, entries } = this.#catalogue;
    if (isEnabled(this.#books.settings, "workloads")) {
      await Promise.all(sources.map((source) => source.checkBriefly({ forOwner: true })));
    }
    const shown = entries.filter(({ policy }) => !this.#catalogue.isOwnerOnly(policy));
    return Promise.all(
      shown.map(async (entry) => {
        const { tool, connector, risk, decision, rules = [], fixed = {} } = entry.policy;
        const { workload } = this.#books.settings;
        const state = await this.#stateOf(entry);
        return { workload, tool, connector, risk, decision, rules, fixed: Object.keys(fixed), ...state };
      }),
    );
  }

  changes(): ToolChange[] {
    const { workload, tools } = this.#books.settings;
    return this.#pins.changes().flatMap(({ connector, name, hash, seenAtMs, pinned, seen }) =>
      tools
        .filter((policy) => policy.connector === connector && policy.upstreamName === name)
        .map(({ tool }) => {
          const diff = textDiff(definitionText(pinned), definitionText(seen));
          return { workload, tool, connector, hash, changed_at: timestamp(seenAtMs), diff };
        }),
    );
  }

  /** Call it inside a transaction. */
  accept({ tool, hash }: Acceptance): Result {
    const { policy, source } = this.#catalogue.entries.find((entry) => entry.policy.tool === tool) ?? {};
    if (!policy || !source) return NO_SUCH_TOOL;
    if (!this.#pins.accept(source.parts.name, policy.upstreamName, hash)) return NOT_THAT_CHANGE;
    source.reload();
    source.note({
      event_type: "tool.definition_accepted",
      status: "success",
      tool_id: tool,
      subject_id: hash,
    });
    return ok(null);
  }

  async #stateOf(entry: Entry): Promise<Pick<ToolReport, "state" | "detail">> {
    const tool = await this.#catalogue.toolOf(entry);
    if (tool === WITHHELD) return { state: "changed", detail: "Withheld until its change is accepted." };
    if (!tool.ok && tool.reason === MISFIT) return { state: "misfit", detail: tool.message };
    const off = entry.policy.needs.filter((capability) => !isEnabled(this.#books.settings, capability));
    if (off.length > 0) return { state: "off", detail: `It needs ${off.join(" and ")}.` };
    const failure = tool.ok ? entry.source?.failure : tool;
    return failure ? { state: "unavailable", detail: failure.message } : { state: "ready" };
  }
}
