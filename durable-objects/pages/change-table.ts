import type { Change } from "../../shared/knowledge/change.ts";
import { MAX_PAGE_BYTES } from "../../shared/knowledge/page.ts";
import type { ChangeRecord, Draft } from "../../shared/knowledge/service.ts";
import type { Settings } from "../../shared/platform/settings.ts";
import { timestamp } from "../../shared/platform/time.ts";

/** The changes that Pantheon has made, and the drafts among them that wait for the owner. */
export class ChangeTable {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** Says whether the change was new. */
  record({ change, diff, page }: ChangeRecord, workload: string, nowMs: number): boolean {
    const { idempotency_key, change_id, page_id, provenance, mode } = change;
    if (this.find(idempotency_key)) return false;
    const kept = Buffer.byteLength(diff) <= MAX_PAGE_BYTES ? diff : null;
    this.#sql.exec(
      "INSERT INTO changes VALUES (?, ?, ?, ?, ?)",
      idempotency_key,
      change_id,
      nowMs,
      JSON.stringify(change),
      kept,
    );
    this.settle(page_id);
    if (mode !== "create-review-draft") return true;

    const { title, revision } = page;
    const { type, classification, trust } = page.metadata;
    const created_at = timestamp(nowMs);
    const draft: Draft = {
      change_id,
      page_id,
      workload,
      title,
      revision,
      type,
      classification,
      trust,
      provenance,
      created_at,
    };
    this.#sql.exec("INSERT INTO inbox VALUES (?, ?, ?)", page_id, change_id, JSON.stringify(draft));
    return true;
  }

  /** By its id or its idempotency key. */
  find(id: string): { change: Change; diff: string | null } | undefined {
    const [row] = this.#sql
      .exec<{ change: string; diff: string | null }>(
        "SELECT change, diff FROM changes WHERE change_id = ?1 OR idempotency_key = ?1",
        id,
      )
      .toArray();
    return row && { change: JSON.parse(row.change), diff: row.diff };
  }

  drafts(): Draft[] {
    const rows = this.#sql.exec<{ draft: string }>("SELECT draft FROM inbox ORDER BY rowid");
    return [...rows].map(({ draft }) => JSON.parse(draft));
  }

  draft(id: string): Draft | undefined {
    const [row] = this.#sql
      .exec<{ draft: string }>("SELECT draft FROM inbox WHERE page_id = ?1 OR change_id = ?1", id)
      .toArray();
    return row && JSON.parse(row.draft);
  }

  settle(pageId: string): void {
    this.#sql.exec("DELETE FROM inbox WHERE page_id = ?", pageId);
  }

  isEmpty(): boolean {
    return this.#sql.exec("SELECT 1 FROM changes LIMIT 1").toArray().length === 0;
  }

  /** A diff quotes a call's arguments, so it is kept as long as they are. */
  prune({ arguments: argumentsMs, records }: Settings["retention"], nowMs: number): void {
    this.#sql.exec(
      "UPDATE changes SET diff = NULL WHERE diff NOT NULL AND created_at < ?",
      nowMs - argumentsMs,
    );
    this.#sql.exec("DELETE FROM changes WHERE created_at < ?", nowMs - records);
  }
}
