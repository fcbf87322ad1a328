import * as z from "zod";
import { hashJson } from "../crypto/hash.ts";
import { type Result, refuse } from "../errors/result.ts";
import { PageMetadata } from "./conventions.ts";

/** A page is one row, and a row holds 2 MB. */
export const MAX_PAGE_BYTES = 1_500_000;

export const PageContent = z.object({
  title: z.string(),
  markdown: z.string(),
  metadata: PageMetadata,
  /** The front-matter keys of a note that are not Pantheon's, as they were written. */
  front_matter: z.string().optional(),
});
export type PageContent = z.output<typeof PageContent>;

export interface Page extends PageContent {
  page_id: string;
  revision: string;
  trashed: boolean;
}

/** Enough of a page to tell whether a hit still stands. */
export type PageHead = Pick<Page, "page_id" | "revision" | "trashed" | "title" | "metadata">;

/** Why a page's metadata cannot be used. */
export const Flaw = z.object({ field: z.string(), message: z.string() });
export type Flaw = z.output<typeof Flaw>;

/** What a build learns of a page that is either canonical or malformed. */
export type Surveyed = { page_id: string } & (
  | { revision: string; bytes: number }
  /** `page` is what the owner knows it by: its path or its title. */
  | { page: string; flaw: Flaw }
);

export interface Survey {
  entries: Surveyed[];
  /** How many pages have been looked at, out of how many. */
  done: number;
  total: number;
  next?: string;
}

/** The truth, as the indexer and the review inbox see it. A page that is missing or malformed is left out. */
export interface PageSource {
  /** How many pages one step may read. */
  readonly batch: number;
  survey(cursor?: string): Promise<Result<Survey>>;
  read(pageIds: string[]): Promise<Result<Page[]>>;
}

export interface Rewrite {
  page_id: string;
  expected_revision: string;
  content: PageContent;
  trash: boolean;
}

export interface Written {
  page: Page;
  /** Who wrote, if the store knows users. */
  identity?: string;
}

/** The truth, as one workload sees it. Each write is idempotent under its content's `change_id`. */
export interface PageStore extends Pick<PageSource, "batch" | "read"> {
  readonly workspace: string;
  heads(pageIds: string[]): Promise<Result<PageHead[]>>;
  /** Shows that a write sent now would be checked and attributed. */
  readyToWrite(): Promise<Result<unknown>>;
  /** Refuses, before the owner is asked, a page that could not be written back whole and checked. */
  rewritable(pageId: string): Promise<Result<unknown>>;
  create(content: PageContent): Promise<Result<Written>>;
  rewrite(rewrite: Rewrite): Promise<Result<Written>>;
}

export const STALE_REVISION = refuse(
  "conflict",
  "stale_revision",
  "The page has changed since that revision was read. Nothing was written. Read it again.",
);

/** An embedded page's revision derives from its content alone, so it is the same on every deployment. */
export function revisionOf({ title, markdown, metadata, front_matter }: PageContent): string {
  return hashJson({ title, markdown, metadata, front_matter });
}
