import type { Envelope } from "../platform/envelope.ts";
import type { Hit, Page, Query } from "./back-ends.ts";

export interface Candidates {
  generation: string;
  hits: Hit[];
}

export interface DraftRequest {
  idempotencyKey: string;
  draft: Omit<Page, "page_id" | "revision">;
}

/** Mimir's `Knowledge` entrypoint, bound as `MIMIR` in each Heimdall. */
export interface KnowledgeService {
  candidates(request: Envelope<Query>): Promise<Candidates | null>;
  read(request: Envelope<string[]>): Promise<Page[]>;
  createDraft(request: Envelope<DraftRequest>): Promise<Page>;
}

/** Mimir's `Librarian` entrypoint, for the console. */
export interface LibrarianService {
  importAndIndex(request: Envelope<Page[]>): Promise<{ generation_id: string; page_count: number }>;
}
