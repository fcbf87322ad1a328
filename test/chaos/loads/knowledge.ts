import { strict as assert } from "node:assert";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { notesFolderOf } from "../../../cli/knowledge/folder.ts";
import { importNotes } from "../../../cli/knowledge/import.ts";
import { rebuild, startRebuild } from "../../../cli/knowledge/rebuild.ts";
import { DEFAULTS, draftOf, titlesFor } from "../../support/knowledge.ts";
import { finalAnswer, insist } from "../insist.ts";

/** Drafts, and imports with forced rebuilds while searches go on. */
export async function knowledge() {
  const folder = mkdtempSync(join(tmpdir(), "pantheon-notes-"));
  const note = (title) => writeFileSync(join(folder, `${title}.md`), `# ${title}\n\nAll about ${title}.`);
  for (let n = 0; n < 300; n++) note(`seed${n}`);
  const titles = [];

  return {
    manifest: { knowledge: { pages: { import: folder, defaults: DEFAULTS } } },
    workloads: {
      writer: {
        classifications: ["general", "private"],
        tools: { "mimir.search": {}, "mimir.draft": { decision: "allow" } },
      },
    },
    stop: () => rmSync(folder, { recursive: true }),

    async step(stack) {
      const agent = stack.agent("writer");
      const title = `note${titles.length}x`;
      assert.equal((await finalAnswer(agent, "mimir.draft", draftOf(title))).status, 200);
      note(title);
      await insist("an import", () => importNotes(notesFolderOf(stack.stack.plan.deployment), stack.api));
      titles.push(title);
      await insist("starting a rebuild", () => startRebuild(stack.api, true).then(() => true));
      assert.deepEqual(await insist("a search", () => titlesFor(agent, "seed7", 1)), ["seed7"]);
      await sleep(1000);
    },

    async verify(stack) {
      await insist("the last rebuild", async () => !(await stack.api.get("/api/index")).building);
      assert.equal(
        (await rebuild(stack.api)).unchanged,
        true,
        "a rebuild that was acknowledged never finished",
      );
      const { drafts } = await stack.api.get("/api/drafts");
      for (const title of titles) {
        assert.equal(drafts.filter((draft) => draft.title === title).length, 1, `drafts of ${title}`);
        assert.deepEqual(await titlesFor(stack.agent("writer"), title, 1), [title]);
      }
      return `${titles.length} drafts, imports and rebuilds`;
    },
  };
}
