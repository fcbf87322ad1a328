import { join, resolve } from "node:path";
import { documentText } from "../../shared/knowledge/affine/document.ts";
import { PAGE_TYPES } from "../../shared/knowledge/conventions.ts";
import { noteText } from "../../shared/knowledge/notes.ts";
import { templateOf } from "../../shared/knowledge/templates.ts";
import { CliError, type Command } from "../command.ts";
import { writeWhole } from "../files.ts";
import { exportPages, fileNameOf, requireEmpty } from "../knowledge/export.ts";
import { notesFolderOf } from "../knowledge/folder.ts";
import { importNotes, remarksOn } from "../knowledge/import.ts";
import { rebuild } from "../knowledge/rebuild.ts";
import { progress } from "../terminal.ts";

export default {
  actions: {
    export: {
      usage: "FOLDER",
      summary: "Write the embedded pages as Markdown",
      async run({ args, api, deployment, print }) {
        if ((await deployment()).manifest.knowledge?.pages.type !== "embedded")
          throw new CliError("This deployment has no embedded pages.");
        const folder = resolve(args[0] ?? "");
        const count = await exportPages(await api(), folder);
        print({ folder, pages: count }, `Wrote ${count} pages to ${folder}.`);
      },
    },
    revert: {
      usage: "PATH",
      summary: "Drop Pantheon's changes to an imported page, and take its file",
      async run(invocation) {
        const folder = notesFolderOf(await invocation.deployment());
        if (!folder) throw new CliError("This deployment imports no notes.");
        const path = (invocation.args[0] ?? "").replaceAll("\\", "/").replace(/^\.\//, "").normalize("NFC");
        const api = await invocation.api();
        for (const remark of remarksOn(await importNotes(folder, api, path))) progress(remark);
        if ((await api.health()).capabilities.includes("index")) await rebuild(api);
        invocation.print({ reverted: path }, `The page is again what ${path} says.`);
      },
    },
    templates: {
      usage: "FOLDER",
      summary: "Write a template for each of the seven page types",
      async run({ args, deployment, print }) {
        const textOf =
          (await deployment()).manifest.knowledge?.pages.type === "affine" ? documentText : noteText;
        const folder = resolve(args[0] ?? "");
        requireEmpty(folder);
        for (const type of PAGE_TYPES) {
          // Without a title of its own, a copy is known by its file's name.
          const text = textOf(templateOf(type)).replace(/^title: .*\n/m, "");
          writeWhole(join(folder, `${fileNameOf(type)}.md`), text, 0o644);
        }
        print({ folder, templates: PAGE_TYPES }, `Wrote ${PAGE_TYPES.length} templates to ${folder}.`);
      },
    },
  },
} satisfies Command;
