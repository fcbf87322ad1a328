import * as z from "zod";
import { ok } from "../../errors/result.ts";
import { envelope } from "../../platform/envelope.ts";
import { builtIn } from "../../tools/built-in.ts";
import type { Host } from "../../tools/connector.ts";
import { pageDiff } from "../change.ts";
import { highestOf, PAGE_TYPES, type PageMetadata, Provenance, UNTRUSTED } from "../conventions.ts";
import { cleanText } from "../notes.ts";
import type { PageContent } from "../page.ts";
import { mimirOf, recorded, storeOf } from "./pages.ts";

/** In characters, of which each takes up to three bytes of a page's 1.5 MB. */
const MAX_MARKDOWN_LENGTH = 500_000;

export const Title = z
  .string()
  .max(200)
  .regex(/\S/)
  .overwrite((title) => cleanText(title.replace(/\s+/g, " ").trim()));
export const Markdown = z.string().max(MAX_MARKDOWN_LENGTH).regex(/\S/).overwrite(cleanText);

export function trustIn({ source_type }: Provenance): PageMetadata["trust"] {
  return source_type.trim().toLowerCase() === "capture" ? UNTRUSTED : undefined;
}

const DraftInput = z.strictObject({
  title: Title,
  markdown: Markdown,
  type: z.enum(PAGE_TYPES),
  provenance: Provenance,
});

function contentOf(input: z.output<typeof DraftInput>, host: Host, change_id?: string): PageContent {
  const { title, markdown, type, provenance } = input;
  const metadata: PageMetadata = {
    type,
    // The writer may have read anything that it is cleared for.
    classification: highestOf(host.settings.classifications),
    canonical_state: "candidate",
    review_state: "unreviewed",
    trust: trustIn(provenance),
    provenance,
    change_id,
  };
  return { title, markdown, metadata };
}

export const draft = builtIn({
  name: "mimir.draft",
  description:
    "Puts a new page in the owner's review inbox. It is not searchable until the owner accepts it.",
  input: DraftInput,
  risk: "low",
  capability: "drafts",
  idempotent: true,

  prepare: async (input, host) => ok({ facts: null, preview: pageDiff(undefined, contentOf(input, host)) }),

  ping: (host) => storeOf(host).readyToWrite(),

  async run(input, host, { callId: change_id, cause }) {
    // The owner may have accepted it since, and then AFFiNE no longer knows it by its key.
    const page_id = await mimirOf(host).changedPage(envelope(change_id, cause));
    if (page_id) return ok({ content: { change_id, page_id } });

    const content = contentOf(input, host, change_id);
    const written = await storeOf(host, cause).create(content);
    if (!written.ok) return written;
    const { provenance } = input;
    const details = { change_id, mode: "create-review-draft", expected_revision: null, provenance } as const;
    return recorded(host, cause, written.value, details, pageDiff(undefined, content));
  },
});
