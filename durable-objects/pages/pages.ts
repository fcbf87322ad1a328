import { PAGES_MIGRATIONS } from "../../migrations/pages/index.ts";
import { hashJson, sha256 } from "../../shared/crypto/hash.ts";
import type { Page } from "../../shared/knowledge/back-ends.ts";
import type { DraftRequest } from "../../shared/knowledge/service.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";

/** The embedded page store. */
export class Pages extends PantheonObject {
  constructor(ctx: DurableObjectState, env: ObjectEnv) {
    super(ctx, env, "pages", PAGES_MIGRATIONS);
  }

  read(pageIds: string[]): Page[] {
    const named = "SELECT page FROM pages WHERE page_id IN (SELECT value FROM json_each(?))";
    return [...this.sql.exec<{ page: string }>(named, JSON.stringify(pageIds))].map(({ page }) =>
      JSON.parse(page),
    );
  }

  createDraft({ idempotencyKey, draft }: DraftRequest): Page {
    const page = {
      ...draft,
      page_id: `page_${sha256(idempotencyKey).slice(0, 20)}`,
      revision: hashJson(draft),
    };
    this.sql.exec("INSERT OR IGNORE INTO pages VALUES (?, 0, ?)", page.page_id, JSON.stringify(page));
    return page;
  }

  replaceImported(pages: Page[]): void {
    this.ctx.storage.transactionSync(() => {
      this.sql.exec("DELETE FROM pages WHERE imported");
      for (const page of pages)
        this.sql.exec("INSERT INTO pages VALUES (?, 1, ?)", page.page_id, JSON.stringify(page));
    });
  }
}
