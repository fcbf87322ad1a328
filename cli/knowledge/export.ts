import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { noteText } from "../../shared/knowledge/notes.ts";
import type { ExportedPages } from "../../shared/knowledge/service.ts";
import { CliError } from "../command.ts";
import { writeWhole } from "../files.ts";
import type { ConsoleClient } from "../operator/console-client.ts";

const MAX_NAME_LENGTH = 50;

/** A title as a file name that every system takes. */
export function fileNameOf(title: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["page"];
  return [...words.join("-")].slice(0, MAX_NAME_LENGTH).join("");
}

export function requireEmpty(folder: string): void {
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new CliError(`${folder} is not empty. Name a new folder, so that nothing is overwritten.`);
}

/** An imported page goes to its own path, one written in Pantheon to `pantheon/`, and a trashed one to `.trash/`. */
export async function exportPages(api: ConsoleClient, folder: string): Promise<number> {
  requireEmpty(folder);
  let count = 0;
  for (let after: string | undefined = ""; after !== undefined; ) {
    const { pages, next }: ExportedPages = await api.get(`/api/pages?after=${encodeURIComponent(after)}`);
    for (const page of pages) {
      const path = page.path ?? `pantheon/${fileNameOf(page.title)}-${page.page_id.slice(-8)}.md`;
      if (path.split("/").includes(".."))
        throw new CliError(`The page ${page.page_id} has a path that leaves the folder.`);
      writeWhole(join(folder, page.trashed ? ".trash" : "", path), noteText(page));
    }
    count += pages.length;
    after = next;
  }
  return count;
}
