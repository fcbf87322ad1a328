import { WorkerEntrypoint } from "cloudflare:workers";
import { NOT_FOUND } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import type { Change } from "../../shared/knowledge/change.ts";
import type { Generation, IndexStatus } from "../../shared/knowledge/indexing/generation.ts";
import type {
  Draft,
  ExportedPages,
  ImportOutcome,
  LibrarianService,
  NoteImport,
  OpenedDraft,
} from "../../shared/knowledge/service.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import { type Env, indexOf, pagesOf } from "./env.ts";

const NO_DRAFT = refuse("validation_failed", NOT_FOUND, "No such draft waits for review.");
const UNREADABLE = refuse(
  "conflict",
  "draft_unreadable",
  "The draft cannot be read. It was deleted, its metadata block is malformed, or the indexer's AFFiNE user may not see it.",
);

/** What the owner and the operator may ask, through the console. */
export class Librarian extends WorkerEntrypoint<Env> implements LibrarianService {
  digests(): Promise<[path: string, digest: string][]> {
    return pagesOf(this.env).digests();
  }

  importNotes({ payload }: Envelope<NoteImport>): Promise<ImportOutcome> {
    return pagesOf(this.env).importNotes(payload);
  }

  exportPages({ payload }: Envelope<string>): Promise<ExportedPages> {
    return pagesOf(this.env).export(payload);
  }

  rebuild({ payload }: Envelope<{ force: boolean }>): Promise<Result<number>> {
    return indexOf(this.env).rebuild(payload.force);
  }

  status({ payload }: Envelope<{ waitMs: number }>): Promise<IndexStatus> {
    return indexOf(this.env).status(payload.waitMs);
  }

  rollBack(): Promise<Result<Generation>> {
    return indexOf(this.env).rollBack();
  }

  deleteIndex(): Promise<Result> {
    return indexOf(this.env).delete();
  }

  drafts(): Promise<Draft[]> {
    return pagesOf(this.env).drafts();
  }

  async openDraft({ payload }: Envelope<string>): Promise<Result<OpenedDraft>> {
    const draft = await pagesOf(this.env).draft(payload);
    if (!draft) return NO_DRAFT;
    const pages = await indexOf(this.env).readPages([draft.page_id]);
    if (!pages.ok) return pages;
    const [page] = pages.value;
    if (!page) return UNREADABLE;
    const { title, markdown, revision, trashed } = page;
    const { type, classification, canonical_state } = page.metadata;
    if (!trashed && canonical_state === "candidate")
      return ok({
        ...draft,
        title,
        markdown,
        revision,
        type,
        classification,
        edited: revision !== draft.revision,
      });
    // The owner dealt with it in AFFiNE.
    await pagesOf(this.env).settleDraft(draft.page_id);
    return NO_DRAFT;
  }

  async dismissDraft({ payload }: Envelope<string>): Promise<void> {
    await pagesOf(this.env).settleDraft(payload);
  }

  change({ payload }: Envelope<string>): Promise<{ change: Change; diff: string | null } | undefined> {
    return pagesOf(this.env).change(payload);
  }
}
