import { stringify } from "yaml";
import type { Generation, IndexStatus } from "../../shared/knowledge/indexing/generation.ts";
import { reveal } from "../../shared/text/reveal.ts";
import type { Command } from "../command.ts";
import { notesFolderOf } from "../knowledge/folder.ts";
import { importNotes, remarksOn } from "../knowledge/import.ts";
import { rebuild } from "../knowledge/rebuild.ts";
import { progress, table } from "../terminal.ts";

function describe(generation: Generation): string {
  return reveal(stringify(generation, { lineWidth: 0 }).trimEnd());
}

export default {
  defaultAction: "build",
  actions: {
    build: {
      usage: "[--force]",
      summary: "Import the notes, build a search index and promote it",
      options: { force: { type: "boolean" } },
      async run(invocation) {
        const folder = notesFolderOf(await invocation.deployment());
        const api = await invocation.api();
        const report = folder && (await importNotes(folder, api));
        for (const remark of report ? remarksOn(report) : []) progress(remark);
        const { generation, unchanged } = await rebuild(api, invocation.flag("force"));
        if (unchanged) progress("No page has changed, so the active generation stays.");
        if (generation.problems) {
          progress("The build failed. The active generation, if there is one, keeps serving.");
          invocation.fail();
        }
        const conflicts = report?.conflicts.length ? report.conflicts : undefined;
        invocation.print({ ...generation, conflicts }, describe(generation));
      },
    },
    status: {
      usage: "",
      summary: "List the index's generations",
      async run({ api, print }) {
        const status = await (await api()).get<IndexStatus>("/api/index");
        const { building, last, generations } = status;
        const rows = generations.map(({ generation_id, status, created_at, page_count, chunk_count }) => [
          generation_id,
          status,
          created_at,
          `${page_count} pages`,
          `${chunk_count} chunks`,
        ]);
        const lines = [
          table(rows) || "Nothing has been indexed.",
          ...(building ? [`Building: ${building.phase}, ${building.done} of ${building.total}`] : []),
          ...(last?.generation.problems ?? []).map(reveal),
        ];
        print(status, lines.join("\n"));
      },
    },
    rollback: {
      usage: "",
      summary: "Make the previous generation the active one again",
      async run({ api, print }) {
        const generation = await (await api()).post<Generation>("/api/index/rollback");
        print(generation, describe(generation));
      },
    },
    delete: {
      usage: "",
      summary: "Delete every generation; the pages stay",
      async run({ api, print }) {
        await (await api()).post("/api/index/delete");
        print({ deleted: true }, "The index is deleted. `pantheon index` builds it again.");
      },
    },
  },
} satisfies Command;
