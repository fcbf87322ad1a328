import * as z from "zod";
import { sha256 } from "../crypto/hash.ts";
import { newId } from "../crypto/ids.ts";
import { ok, refuse } from "../errors/result.ts";
import { type Cause, envelope } from "../platform/envelope.ts";
import { type BuiltInTool, builtIn } from "../tools/built-in.ts";
import type { Host } from "../tools/connector.ts";
import type { PageStore } from "./back-ends.ts";
import { highestOf, PAGE_TYPES, PageMetadata } from "./conventions.ts";
import type { KnowledgeService } from "./service.ts";

const MAX_EXCERPT_LENGTH = 500;

/** The same answer for a page that is missing, so that nothing shows what exists. */
const NOT_READABLE = refuse(
  "classification_denied",
  "page_not_readable",
  "There is no such page that this workload may read.",
);

function mimirOf(host: Host): KnowledgeService {
  return host.env.MIMIR as KnowledgeService;
}

function clearedPagesOf(host: Host, cause: Cause): PageStore {
  return {
    read: async (pageIds) =>
      (await mimirOf(host).read(envelope(pageIds, cause))).filter(({ metadata }) =>
        host.settings.classifications.includes(metadata.classification),
      ),
    createDraft: (idempotencyKey, draft) =>
      mimirOf(host).createDraft(envelope({ idempotencyKey, draft }, cause)),
  };
}

const search = builtIn({
  name: "mimir.search",
  description: "Searches the owner's notes. Read a page with mimir.read before relying on its excerpt.",
  input: z.strictObject({ query: z.string().min(1).max(2000), limit: z.int().min(1).max(50).default(8) }),
  risk: "read",
  capability: "index",

  async run({ query, limit }, host, { cause }) {
    const { classifications } = host.settings;
    const found = await mimirOf(host).candidates(envelope({ text: query, classifications, limit }, cause));
    if (!found) return refuse("connector_unavailable", "no_index", "The notes have not been indexed yet.");
    const pages = await clearedPagesOf(host, cause).read(found.hits.map((hit) => hit.page_id));
    const results = found.hits
      .filter((hit) => pages.some((page) => page.page_id === hit.page_id && page.revision === hit.revision))
      .map(({ page_id, revision, chunk_id, classification, score, text }) => ({
        affine_page_id: page_id,
        affine_revision: revision,
        chunk_id,
        content_hash: sha256(text),
        classification,
        score,
        excerpt: text.slice(0, MAX_EXCERPT_LENGTH).toWellFormed(),
      }));
    return ok({
      content: {
        schema: "pantheon.mimir-search-result.v1",
        query_id: newId("qry"),
        index_generation: found.generation,
        results,
      },
    });
  },
});

const read = builtIn({
  name: "mimir.read",
  description: "Reads one page of the owner's notes, by the affine_page_id that a search gave.",
  input: z.strictObject({ page_id: z.string().max(200) }),
  risk: "read",
  capability: "knowledge-read",

  async run({ page_id }, host, { cause }) {
    const [page] = await clearedPagesOf(host, cause).read([page_id]);
    if (!page) return NOT_READABLE;
    const { metadata, ...rest } = page;
    return ok({ content: { ...rest, ...metadata }, classification: metadata.classification });
  },
});

const draft = builtIn({
  name: "mimir.draft",
  description:
    "Puts a new page in the owner's review inbox. It is not searchable until the owner accepts it.",
  input: z.strictObject({
    title: z.string().min(1).max(200),
    markdown: z.string().min(1).max(500_000),
    type: z.enum(PAGE_TYPES),
    provenance: PageMetadata.shape.provenance.unwrap(),
  }),
  risk: "low",
  capability: "drafts",
  idempotent: true,

  async run({ title, markdown, type, provenance }, host, { callId, cause }) {
    // The writer may have read anything that it is cleared for.
    const classification = highestOf(host.settings.classifications);
    const metadata = {
      type,
      provenance,
      classification,
      canonical_state: "candidate",
      review_state: "unreviewed",
    } as const;
    const page = await clearedPagesOf(host, cause).createDraft(callId, { title, markdown, metadata });
    return ok({ content: { change_id: callId, page_id: page.page_id }, classification });
  },
});

export const knowledgeTools: BuiltInTool[] = [search, read, draft];
