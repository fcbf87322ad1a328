import * as z from "zod";
import type { Result } from "../errors/result.ts";
import type { Envelope } from "../platform/envelope.ts";
import type { Change } from "./change.ts";
import type { Classification, PageMetadata, Provenance } from "./conventions.ts";
import type { Generation, IndexStatus } from "./indexing/generation.ts";
import { Reading } from "./notes.ts";
import type { Page, PageContent, PageHead, Rewrite } from "./page.ts";
import type { Query } from "./search/back-end.ts";

/** A hit as the index knows it. It grants nothing until Heimdall has read its page again. */
export interface Candidate {
  affine_page_id: string;
  affine_revision: string;
  chunk_id: string;
  content_hash: string;
  classification: Classification;
  score: number;
  excerpt: string;
}

export interface Candidates {
  generation: string;
  /** Best first, and one for each page. */
  hits: Candidate[];
}

export interface ChangeRecord {
  change: Change;
  diff: string;
  page: PageHead;
}

/** An entry of the review inbox, as it was drafted. */
export interface Draft {
  change_id: string;
  page_id: string;
  workload: string;
  title: string;
  revision: string;
  type: PageMetadata["type"];
  classification: Classification;
  trust?: PageMetadata["trust"];
  provenance: Provenance;
  created_at: string;
}

/** The same draft, with its title, revision and text as they are now. */
export interface OpenedDraft extends Draft {
  markdown: string;
  /** Whether someone has edited it since it was drafted. */
  edited: boolean;
}

export const NoteImport = z.strictObject({
  /** `digest` stands for the file and the rules that it was read by. */
  notes: z.array(z.object({ path: z.string().max(4096), digest: z.string(), reading: Reading })),
  removed: z.array(z.string()).default([]),
  /** Takes the files' side in a conflict. */
  overwrite: z.boolean().default(false),
});
export type NoteImport = z.output<typeof NoteImport>;

export interface ImportOutcome {
  /** Paths of pages that were changed both in Pantheon and in the folder, and are left as they were. */
  conflicts: string[];
}

export interface ExportedPages {
  pages: (Page & { path: string | null })[];
  next?: string;
}

/** Mimir's `Knowledge` entrypoint, bound as `MIMIR` in each Heimdall. */
export interface KnowledgeService {
  candidates(request: Envelope<Query>): Promise<Result<Candidates>>;
  /** Starts a rebuild, and does not wait for it. */
  reindex(request: Envelope): Promise<void>;
  recordChange(request: Envelope<ChangeRecord>): Promise<void>;
  /** The page that was written under this idempotency key, if that is on record. */
  changedPage(request: Envelope<string>): Promise<string | undefined>;
  // The embedded pages.
  heads(request: Envelope<string[]>): Promise<PageHead[]>;
  read(request: Envelope<string[]>): Promise<Page[]>;
  create(request: Envelope<PageContent>): Promise<Page>;
  rewrite(request: Envelope<Rewrite>): Promise<Result<Page>>;
}

/** Mimir's `Librarian` entrypoint, for the console. */
export interface LibrarianService {
  /** The digest of each imported file, by its path. */
  digests(request: Envelope): Promise<[path: string, digest: string][]>;
  importNotes(request: Envelope<NoteImport>): Promise<ImportOutcome>;
  exportPages(request: Envelope<string>): Promise<ExportedPages>;
  /** Gives a ticket: the first build whose own is no lower has seen every change made so far. */
  rebuild(request: Envelope<{ force: boolean }>): Promise<Result<number>>;
  /** It waits up to `waitMs` for the index to be idle. */
  status(request: Envelope<{ waitMs: number }>): Promise<IndexStatus>;
  rollBack(request: Envelope): Promise<Result<Generation>>;
  deleteIndex(request: Envelope): Promise<Result>;
  /** Oldest first. */
  drafts(request: Envelope): Promise<Draft[]>;
  /** By page id or change id. */
  openDraft(request: Envelope<string>): Promise<Result<OpenedDraft>>;
  /** Takes a draft off the list, and leaves its page as it is. */
  dismissDraft(request: Envelope<string>): Promise<void>;
  change(request: Envelope<string>): Promise<{ change: Change; diff: string | null } | undefined>;
}
