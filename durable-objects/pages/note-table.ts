import { judgeImport } from "../../shared/knowledge/import-rule.ts";
import { pageIdOf, type Reading } from "../../shared/knowledge/notes.ts";
import type { ImportOutcome, NoteImport } from "../../shared/knowledge/service.ts";
import type { PageTable } from "./page-table.ts";

/** What is known of the notes folder, and how it is brought into the pages. */
export class NoteTable {
  readonly #sql: SqlStorage;
  readonly #pages: PageTable;

  constructor(sql: SqlStorage, pages: PageTable) {
    this.#sql = sql;
    this.#pages = pages;
  }

  digests(): [path: string, digest: string][] {
    return [...this.#sql.exec("SELECT path, coalesce(digest, '') FROM notes").raw<[string, string]>()];
  }

  import({ notes, removed, overwrite }: NoteImport): ImportOutcome {
    const files = [...removed.map((path) => ({ path, digest: "", reading: undefined })), ...notes];
    const refused = files.filter(
      ({ path, digest, reading }) => !this.#take(path, digest, reading, overwrite),
    );
    return { conflicts: refused.map(({ path }) => path) };
  }

  /** Says whether the file and its page are in agreement. */
  #take(path: string, digest: string, reading: Reading | undefined, overwrite: boolean): boolean {
    const pageId = pageIdOf(path);
    const [note] = this.#sql
      .exec<{ imported_revision: string | null }>(
        "SELECT imported_revision FROM notes WHERE page_id = ?",
        pageId,
      )
      .toArray();
    let imported = note?.imported_revision ?? undefined;
    const verdict = overwrite ? "take" : judgeImport(this.#pages.find(pageId), imported, reading);
    const content = reading && "content" in reading ? reading.content : undefined;
    if (verdict === "take" && content) imported = this.#pages.save(pageId, content).revision;
    else if (verdict === "take") this.#pages.remove(pageId);
    else if (reading) this.#pages.withhold(pageId, verdict === "withhold");

    const isSettled = verdict === "take" || verdict === "keep";
    if (!reading && isSettled) this.#sql.exec("DELETE FROM notes WHERE page_id = ?", pageId);
    else {
      this.#sql.exec(
        "INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?)",
        pageId,
        path,
        isSettled && content ? digest : null,
        imported ?? null,
        reading && "flaw" in reading ? JSON.stringify(reading.flaw) : null,
      );
    }
    return isSettled;
  }
}
