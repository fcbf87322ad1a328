import { existsSync } from "node:fs";
import { sha256 } from "../../shared/crypto/hash.ts";
import type { IndexStatus } from "../../shared/knowledge/indexing/generation.ts";
import type { Draft, OpenedDraft } from "../../shared/knowledge/service.ts";
import { reveal } from "../../shared/text/reveal.ts";
import { type Action, CliError, type Command, type Invocation } from "../command.ts";
import { readText, statePath, writeWhole } from "../files.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { indent, progress, table } from "../terminal.ts";

/** Holds the revision that `show` last displayed. */
function shownPath({ dir, environment }: Invocation, { page_id }: Draft): string {
  return statePath(dir, "drafts-shown", sha256(`${environment} ${page_id}`));
}

async function inbox({ api }: Invocation): Promise<Draft[]> {
  return (await (await api()).get<{ drafts: Draft[] }>("/api/drafts")).drafts;
}

async function named(invocation: Invocation): Promise<{ draft: Draft; route: string }> {
  const id = invocation.args[0]?.trim();
  const draft = (await inbox(invocation)).find(
    ({ page_id, change_id }) => id === page_id || id === change_id,
  );
  if (!draft) throw new CliError(`No draft ${id} waits for review. \`pantheon drafts\` lists those that do.`);
  return { draft, route: `/api/drafts/${encodeURIComponent(draft.page_id)}` };
}

async function warnIfUnindexed(api: ConsoleClient): Promise<void> {
  const { building, last } = (await (await api.send("/api/index")).json()) as Partial<IndexStatus>;
  const [problem] = (!building && last?.generation.problems) || [];
  if (problem) progress(`It is not searchable yet, because the build failed: ${reveal(problem)}`);
}

function deciding(verdict: string, summary: string, outcome: string): Action {
  return {
    usage: "ID [--revision REVISION]",
    summary,
    options: { revision: { type: "string" } },
    async run(invocation) {
      const { draft, route } = await named(invocation);
      const shown = shownPath(invocation, draft);
      const revision =
        invocation.option("revision") ?? (existsSync(shown) ? readText(shown) : draft.revision);
      const result = await (await invocation.api()).post(`${route}/${verdict}`, { revision });
      invocation.print(result, `${outcome}: ${reveal(draft.title)}`);
      if (verdict === "accept") await warnIfUnindexed(await invocation.api());
    },
  };
}

export default {
  defaultAction: "list",
  actions: {
    list: {
      usage: "",
      summary: "List the drafts that wait for review",
      async run(invocation) {
        const drafts = await inbox(invocation);
        const rows = drafts.map(({ page_id, workload, type, classification, trust, title }) => [
          page_id,
          workload,
          type,
          trust ? `${classification}, ${trust}` : classification,
          title,
        ]);
        invocation.print({ drafts }, table(rows) || "No draft is waiting for you.");
      },
    },
    show: {
      usage: "ID",
      summary: "Read a draft with its provenance",
      async run(invocation) {
        const draft = await (await invocation.api()).get<OpenedDraft>((await named(invocation)).route);
        writeWhole(shownPath(invocation, draft), draft.revision);
        const facts = table([
          ["title", JSON.stringify(draft.title)],
          ["type", draft.type],
          ["classification", draft.trust ? `${draft.classification}, ${draft.trust}` : draft.classification],
          [
            "written",
            `by ${draft.workload} at ${draft.created_at}${draft.edited ? ", and edited since" : ""}`,
          ],
          ["source", JSON.stringify(`${draft.provenance.source_type} ${draft.provenance.source_id}`)],
          ["revision", draft.revision],
        ]);
        invocation.print(draft, `${facts}\n\n${indent(reveal(draft.markdown))}`);
      },
    },
    accept: deciding("accept", "Make a draft canonical, as it was last shown", "Accepted"),
    reject: deciding("reject", "Move a draft to the trash", "Rejected"),
    dismiss: {
      usage: "ID",
      summary: "Take a draft off the list, and leave its page as it is",
      async run(invocation) {
        const { draft, route } = await named(invocation);
        await (await invocation.api()).post(`${route}/dismiss`);
        invocation.print({ dismissed: draft.page_id }, `Dismissed: ${reveal(draft.title)}`);
      },
    },
  },
} satisfies Command;
