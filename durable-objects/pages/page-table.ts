import {
  type Page,
  type PageContent,
  type PageHead,
  revisionOf,
  type Survey,
} from "../../shared/knowledge/page.ts";
import type { ExportedPages } from "../../shared/knowledge/service.ts";

const SURVEY_BATCH = 5000;
const EXPORT_BYTES = 4_000_000;

type HeadRow = { page_id: string; revision: string; trashed: number; title: string; metadata: string };
type PageRow = HeadRow & { front_matter: string | null; markdown: string };

const HEAD = "page_id, revision, trashed, title, metadata";
const NAMED = "FROM pages WHERE page_id IN (SELECT value FROM json_each(?)) AND NOT withheld";

function headOf({ page_id, revision, trashed, title, metadata }: HeadRow): PageHead {
  return { page_id, revision, trashed: trashed === 1, title, metadata: JSON.parse(metadata) };
}

function pageOf(row: PageRow): Page {
  return { ...headOf(row), markdown: row.markdown, front_matter: row.front_matter ?? undefined };
}

export class PageTable {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  heads(pageIds: string[]): PageHead[] {
    return this.#sql.exec<HeadRow>(`SELECT ${HEAD} ${NAMED}`, JSON.stringify(pageIds)).toArray().map(headOf);
  }

  read(pageIds: string[]): Page[] {
    return this.#sql.exec<PageRow>(`SELECT * ${NAMED}`, JSON.stringify(pageIds)).toArray().map(pageOf);
  }

  /** Withheld or not. */
  find(pageId: string): PageHead | undefined {
    return this.#sql
      .exec<HeadRow>(`SELECT ${HEAD} FROM pages WHERE page_id = ?`, pageId)
      .toArray()
      .map(headOf)[0];
  }

  save(page_id: string, content: PageContent, trashed = false): Page {
    const { title, metadata, front_matter = null, markdown } = content;
    const revision = revisionOf(content);
    this.#sql.exec(
      "INSERT OR REPLACE INTO pages VALUES (?, ?, ?, 0, ?, ?, ?, ?, ?)",
      page_id,
      revision,
      Number(trashed),
      markdown.length + (front_matter?.length ?? 0),
      title,
      JSON.stringify(metadata),
      front_matter,
      markdown,
    );
    return { ...content, page_id, revision, trashed };
  }

  remove(pageId: string): void {
    this.#sql.exec("DELETE FROM pages WHERE page_id = ?", pageId);
  }

  withhold(pageId: string, withheld: boolean): void {
    this.#sql.exec(
      "UPDATE pages SET withheld = ?1 WHERE page_id = ?2 AND withheld != ?1",
      Number(withheld),
      pageId,
    );
  }

  /** The canonical pages after `cursor`. Malformed notes come with the first batch. */
  survey(cursor = ""): Survey {
    const pages = this.#sql
      .exec<{ page_id: string; revision: string; bytes: number }>(
        `SELECT page_id, revision, bytes FROM pages WHERE page_id > ? AND NOT trashed AND NOT withheld
         AND metadata ->> 'canonical_state' = 'canonical' ORDER BY page_id LIMIT ${SURVEY_BATCH}`,
        cursor,
      )
      .toArray();
    const malformed = this.#sql
      .exec<{ page_id: string; path: string; flaw: string }>(
        `SELECT page_id, path, flaw FROM notes WHERE ? = '' AND flaw NOT NULL LIMIT ${SURVEY_BATCH / 2}`,
        cursor,
      )
      .toArray()
      .map(({ page_id, path, flaw }) => ({ page_id, page: path, flaw: JSON.parse(flaw) }));
    const next = pages.length === SURVEY_BATCH ? pages.at(-1)?.page_id : undefined;
    const counts = "SELECT count(*) AS total, count(*) FILTER (WHERE page_id <= ?) AS done FROM pages";
    const progress = this.#sql.exec<{ total: number; done: number }>(counts, next ?? "~").one();
    return { entries: [...pages, ...malformed], ...progress, next };
  }

  export(cursor: string): ExportedPages {
    const pages: ExportedPages["pages"] = [];
    let bytes = 0;
    for (const row of this.#sql.exec<PageRow & { path: string | null; bytes: number }>(
      `SELECT pages.*, path FROM pages LEFT JOIN notes USING (page_id) WHERE page_id > ? ORDER BY page_id`,
      cursor,
    )) {
      pages.push({ ...pageOf(row), path: row.path });
      bytes += row.bytes + row.metadata.length;
      if (bytes > EXPORT_BYTES) return { pages, next: row.page_id };
    }
    return { pages };
  }
}
