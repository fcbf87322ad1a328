import { PAGES_MIGRATIONS } from "../../migrations/pages/index.ts";
import { sha256 } from "../../shared/crypto/hash.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import type { Change } from "../../shared/knowledge/change.ts";
import {
  type Page,
  type PageContent,
  type PageHead,
  type Rewrite,
  STALE_REVISION,
  type Survey,
} from "../../shared/knowledge/page.ts";
import type {
  ChangeRecord,
  Draft,
  ExportedPages,
  ImportOutcome,
  NoteImport,
} from "../../shared/knowledge/service.ts";
import type { Cause } from "../../shared/platform/envelope.ts";
import { DAY_MS } from "../../shared/platform/time.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";
import { ChangeTable } from "./change-table.ts";
import { NoteTable } from "./note-table.ts";
import { PageTable } from "./page-table.ts";

/** The embedded pages, and the changes and review inbox of either kind of page. */
export class Pages extends PantheonObject {
  readonly #pages = new PageTable(this.sql);
  readonly #notes = new NoteTable(this.sql, this.#pages);
  readonly #changes = new ChangeTable(this.sql);

  constructor(ctx: DurableObjectState, env: ObjectEnv) {
    super(ctx, env, "pages", PAGES_MIGRATIONS);
    // Imported pages are copies of files, and so are nobody's work.
    this.holdsWork = () => !this.#changes.isEmpty();
    this.outbox.handle("prune", () => {
      this.#changes.prune(this.settings.retention, Date.now());
      return this.#changes.isEmpty() ? undefined : { againAtMs: Date.now() + DAY_MS };
    });
  }

  heads(pageIds: string[]): PageHead[] {
    return this.#pages.heads(pageIds);
  }

  read(pageIds: string[]): Page[] {
    return this.#pages.read(pageIds);
  }

  survey(cursor?: string): Survey {
    return this.#pages.survey(cursor);
  }

  export(cursor: string): ExportedPages {
    return this.#pages.export(cursor);
  }

  create(content: PageContent): Page {
    const pageId = `page_${sha256(`\0${content.metadata.change_id}`).slice(0, 20)}`;
    return this.#pages.read([pageId])[0] ?? this.#pages.save(pageId, content);
  }

  /** Nothing is awaited between the comparison and the write. */
  rewrite({ page_id, expected_revision, content, trash }: Rewrite): Result<Page> {
    const [page] = this.#pages.read([page_id]);
    if (page && page.metadata.change_id === content.metadata.change_id) return ok(page);
    if (page?.revision !== expected_revision || page.trashed) return STALE_REVISION;
    return ok(this.#pages.save(page_id, content, trash));
  }

  digests(): [path: string, digest: string][] {
    return this.#notes.digests();
  }

  importNotes(request: NoteImport): ImportOutcome {
    return this.ctx.storage.transactionSync(() => {
      const outcome = this.#notes.import(request);
      const count = request.notes.length + request.removed.length - outcome.conflicts.length;
      this.audit.append({
        event_type: "pages.imported",
        status: request.overwrite ? "overwritten" : "imported",
        count,
      });
      return outcome;
    });
  }

  recordChange(record: ChangeRecord, workload: string, { request_id, task_id }: Cause): void {
    const { mode, page_id, classification } = record.change;
    this.ctx.storage.transactionSync(() => {
      if (!this.#changes.record(record, workload, Date.now())) return;
      this.outbox.add("prune", "", Date.now() + DAY_MS);
      this.audit.append({
        event_type: "page.changed",
        status: mode,
        request_id,
        task_id,
        workload_id: workload,
        subject_id: page_id,
        result_hash: record.page.revision,
        result_classification: classification,
      });
    });
  }

  change(changeId: string): { change: Change; diff: string | null } | undefined {
    return this.#changes.find(changeId);
  }

  drafts(): Draft[] {
    return this.#changes.drafts();
  }

  draft(id: string): Draft | undefined {
    return this.#changes.draft(id);
  }

  settleDraft(pageId: string): void {
    this.#changes.settle(pageId);
  }
}
