import { existsSync } from "node:fs";
import { reveal } from "../../shared/text/reveal.ts";
import type { ToolChange } from "../../shared/tools/review.ts";
import { CliError, type Invocation } from "../command.ts";
import { readText, statePath, writeWhole } from "../files.ts";
import { indent } from "../terminal.ts";
import { reviewOf } from "./list.ts";

const NOTHING = "No tool differs from its pinned definition.";

/** The hash of the change that was last printed for each tool. An upstream can change again at any time. */
class Shown {
  readonly #path: string;
  readonly #hashes: Record<string, string>;

  constructor({ dir, environment }: Invocation) {
    this.#path = statePath(dir, `tool-changes-shown.${environment}.json`);
    this.#hashes = existsSync(this.#path) ? JSON.parse(readText(this.#path)) : {};
  }

  has({ workload, tool, hash }: ToolChange): boolean {
    return this.#hashes[`${workload} ${tool}`] === hash;
  }

  add(changes: ToolChange[]): void {
    for (const { workload, tool, hash } of changes) this.#hashes[`${workload} ${tool}`] = hash;
    writeWhole(this.#path, JSON.stringify(this.#hashes));
  }
}

function describe({ workload, tool, connector, changed_at, diff }: ToolChange): string {
  return `${workload} ${tool}, changed by ${connector}, seen ${changed_at}\n${indent(reveal(diff))}`;
}

export async function showChanges(invocation: Invocation): Promise<void> {
  const { tools, changes } = await reviewOf(invocation);
  const unchecked = new Set(
    tools
      .filter(({ state }) => state === "unavailable")
      .map(({ workload, connector }) => `${workload}/${connector}`),
  );
  const next = ["pantheon tools accept", ...invocation.args].join(" ");
  const paragraphs = [
    ...changes.map(describe),
    changes.length > 0 ? `These tools are withheld. To accept what is shown, run \`${next}\`.` : NOTHING,
    ...(unchecked.size > 0
      ? [`Some tools of ${[...unchecked].join(", ")} could not be checked. \`pantheon tools list\` says why.`]
      : []),
  ];
  invocation.print({ changes, unchecked: [...unchecked] }, paragraphs.join("\n\n"));
  new Shown(invocation).add(changes);
}

export async function acceptChanges(invocation: Invocation): Promise<void> {
  const { changes } = await reviewOf(invocation);
  const shown = new Shown(invocation);
  const unseen = changes
    .filter((change) => !shown.has(change))
    .map(({ workload, tool }) => `${workload} ${tool}`);
  if (unseen.length > 0) {
    throw new CliError(
      `Nothing was accepted. You have not seen the latest change to ${unseen.join(", ")}. Read it with \`pantheon tools diff\` first.`,
    );
  }
  const api = await invocation.api();
  // Two entries for one upstream tool share its pin.
  const pins = new Map(
    changes.map((change) => [`${change.workload} ${change.connector} ${change.hash}`, change]),
  );
  for (const { workload, tool, hash } of pins.values())
    await api.post("/api/tools/acceptance", { workload, tool, hash });
  const accepted = changes.map(({ workload, tool, hash }) => ({ workload, tool, hash }));
  invocation.print(
    { accepted },
    accepted.map(({ workload, tool }) => `Accepted: ${workload} ${tool}`).join("\n") || NOTHING,
  );
}
