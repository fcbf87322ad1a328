import * as z from "zod";
import type { Probe } from "../../calls/service.ts";
import { ok, type Result } from "../../errors/result.ts";
import type { Bindings } from "../../platform/settings.ts";
import type { Memory } from "../../tools/connector.ts";
import type { Reading } from "../notes.ts";
import { MAX_PAGE_BYTES, type Page, type PageSource, type Survey, type Surveyed } from "../page.ts";
import type { AffineSettings } from "../settings.ts";
import { AFFINE_COMPONENT, AffineConnector, TOO_LARGE, TOO_OLD } from "./connector.ts";
import { Document, namespaceIn, readDocument } from "./document.ts";

/** A page costs two requests, and a step may make 40. */
const BATCH = 16;
const MAX_LISTED = 200;

const Matches = z.object({ matches: z.array(z.object({ id: z.string(), inTrash: z.boolean() })) });
const Listing = z.object({
  totalCount: z.number(),
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullish() }),
  edges: z.array(z.object({ node: z.object({ id: z.string(), title: z.string().nullish() }) })),
});

export interface Fetched {
  page_id: string;
  /** As AFFiNE shows it, with our marks. */
  title: string;
  revision: string;
  trashed: boolean;
  reading: Reading;
}

export function pageIn(fetched: Fetched | undefined): Page | undefined {
  if (!fetched || !("content" in fetched.reading)) return undefined;
  const { page_id, revision, trashed } = fetched;
  return { ...fetched.reading.content, page_id, revision, trashed };
}

function surveyed({ page_id, title, revision, trashed, reading }: Fetched): Surveyed[] {
  if (trashed || "left_out" in reading) return [];
  if ("flaw" in reading) return [{ page_id, page: `"${title}" (${page_id})`, flaw: reading.flaw }];
  const { markdown, metadata } = reading.content;
  return metadata.canonical_state === "canonical" ? [{ page_id, revision, bytes: markdown.length }] : [];
}

/** AFFiNE's pages, through one identity. */
export class AffineReader implements PageSource {
  readonly batch: number = BATCH;
  protected readonly settings: AffineSettings;
  readonly connector: AffineConnector;

  constructor(settings: AffineSettings, env: Bindings, memory: Memory) {
    this.settings = settings;
    this.connector = new AffineConnector(settings, env, memory);
  }

  async probe(name: string): Promise<Probe> {
    return { name, component: AFFINE_COMPONENT, result: await this.connector.probe() };
  }

  async read(pageIds: string[]): Promise<Result<Page[]>> {
    const fetched = await this.#fetchAll(pageIds);
    return fetched.ok ? ok(fetched.value.flatMap((one) => pageIn(one) ?? [])) : fetched;
  }

  /** A listing has no revisions, and its dates do not move with edits, so each page is read. */
  async survey(cursor?: string): Promise<Result<Survey>> {
    const ready = cursor ? ok(null) : await this.connector.probe();
    const listed = ready.ok ? await this.list(cursor) : ready;
    if (!listed.ok) return listed;
    const { pageIds, ...progress } = listed.value;
    const fetched = await this.#fetchAll(pageIds);
    return fetched.ok ? ok({ entries: fetched.value.flatMap(surveyed), ...progress }) : fetched;
  }

  /** One batch of ids, trashed pages included. A check has few pages among many, and knows them by their titles. */
  async list(cursor?: string): Promise<Result<Omit<Survey, "entries"> & { pageIds: string[] }>> {
    const { namespace } = this.settings;
    const [before = 0, after] = JSON.parse(cursor ?? "[]") as [number?, string?];
    const listed = await this.connector.read(
      "list_docs",
      { first: namespace ? MAX_LISTED : BATCH, after },
      Listing,
    );
    if (!listed.ok) return listed;
    const { edges, pageInfo, totalCount } = listed.value;
    const ours = edges.filter(({ node }) => !namespace || namespaceIn(node.title ?? "") === namespace);
    const done = before + edges.length;
    // The connector takes deleted pages out of a batch, so an empty one need not be the last.
    const { hasNextPage, endCursor } = pageInfo;
    const next =
      hasNextPage && endCursor && endCursor !== after ? JSON.stringify([done, endCursor]) : undefined;
    return ok({ pageIds: ours.map(({ node }) => node.id), done, total: totalCount, next });
  }

  /** Unlike `list_docs`, this fails when the connector cannot see the trash, and does not call it empty. */
  async titled(title: string): Promise<Result<z.output<typeof Matches>["matches"]>> {
    const found = await this.connector.read("find_doc_by_title", { title, limit: MAX_LISTED }, Matches);
    return found.ok ? ok(found.value.matches) : found;
  }

  /** Undefined for a page that does not exist, that the workspace no longer lists, or that cannot be carried. */
  protected async fetch(page_id: string): Promise<Result<Fetched | undefined>> {
    const read = await this.connector.read("read_doc", { docId: page_id, includeMarkdown: true }, Document);
    // An answer holds the text eight times over. One long page must not stop every other from being read.
    if (read === TOO_LARGE) return ok(undefined);
    if (!read.ok) return read;
    const { exists, title, revision, markdown } = read.value;
    if (!exists || !title?.trim() || namespaceIn(title) !== this.settings.namespace) return ok(undefined);
    if (!revision) return TOO_OLD;
    // A revision does not cover the trash.
    const matches = await this.titled(title);
    if (!matches.ok) return matches;
    const entry = matches.value.find(({ id }) => id === page_id);
    const isTooLarge = Buffer.byteLength(markdown ?? "") > MAX_PAGE_BYTES;
    const reading = isTooLarge ? { left_out: "it is too large" } : readDocument(read.value);
    return ok(entry && { page_id, title, revision, trashed: entry.inTrash, reading });
  }

  async #fetchAll(pageIds: string[]): Promise<Result<Fetched[]>> {
    const results = await Promise.all(pageIds.map((pageId) => this.fetch(pageId)));
    const refusal = results.find((result) => !result.ok);
    return refusal ?? ok(results.flatMap((result) => (result.ok && result.value) || []));
  }
}
