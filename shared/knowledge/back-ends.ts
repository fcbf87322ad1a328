import type { Classification, PageMetadata } from "./conventions.ts";

export interface Page {
  page_id: string;
  title: string;
  markdown: string;
  revision: string;
  metadata: PageMetadata;
}

/** Where the truth is kept. */
export interface PageStore {
  read(pageIds: string[]): Promise<Page[]>;
  createDraft(idempotencyKey: string, draft: Omit<Page, "page_id" | "revision">): Promise<Page>;
}

export interface Chunk {
  chunk_id: string;
  page_id: string;
  revision: string;
  classification: Classification;
  text: string;
}

export interface Query {
  text: string;
  classifications: Classification[];
  limit: number;
}

export type Hit = Chunk & { score: number };

/** A rebuildable projection of the pages. Its hits are candidates: they grant nothing. */
export interface SearchBackEnd {
  add(generation: string, chunks: Chunk[]): Promise<void>;
  search(generation: string, query: Query): Promise<Hit[]>;
  remove(generation: string): Promise<void>;
}
