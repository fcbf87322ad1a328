import * as z from "zod";
import { ok } from "../../errors/result.ts";
import { hasReadCaptureLately } from "../../monitors/exposure.ts";
import { envelope } from "../../platform/envelope.ts";
import { builtIn } from "../../tools/built-in.ts";
import type { Host } from "../../tools/connector.ts";
import { pageDiff } from "../change.ts";
import {
  type Classification,
  highestOf,
  PAGE_TYPES,
  type PageMetadata,
  Provenance,
  UNTRUSTED,
} from "../conventions.ts";
import { cleanText } from "../notes.ts";
import type { PageContent } from "../page.ts";
import { mimirOf, recorded, storeOf } from "./pages.ts";

/** In characters, of which each takes up to three bytes of a page's 1.5 MB. */
const MAX_MARKDOWN_LENGTH = 500_000;

const ALREADY_DRAFTED = "An earlier attempt made this draft, and it was kept. Nothing new was written.";

export const Title = z
  .string()
  .max(200)
  .regex(/\S/)
  .overwrite((title) => cleanText(title.replace(/\s+/g, " ").trim()));
export const Markdown = z.string().max(MAX_MARKDOWN_LENGTH).regex(/\S/).overwrite(cleanText);

/** Who writes, as of when the call was asked for: its approval may come long after the capture was read. */
export interface Writer {
  classifications: Classification[];
  hasReadCapture: boolean;
}

export async function writerOf(host: Host, callId?: string): Promise<Writer> {
  const askedAtMs = (callId && (await host.history(callId))?.call.createdAtMs) || Date.now();
  const { classifications } = host.settings;
  return { classifications, hasReadCapture: hasReadCaptureLately(host.memory, askedAtMs) };
}

export function trustIn(provenance: Provenance | undefined, writer: Writer): PageMetadata["trust"] {
  const isFromCapture = provenance?.source_type.trim().toLowerCase() === "capture";
  return isFromCapture || writer.hasReadCapture ? UNTRUSTED : undefined;
}

const DraftInput = z.strictObject({
  title: Title,
  markdown: Markdown,
  type: z.enum(PAGE_TYPES),
  provenance: Provenance,
});

function contentOf(input: z.output<typeof DraftInput>, writer: Writer, change_id?: string): PageContent {
  const { title, markdown, type, provenance } = input;
  const metadata: PageMetadata = {
    type,
    // The writer may have read anything that it is cleared for.
    classification: highestOf(writer.classifications),
    canonical_state: "candidate",
    review_state: "unreviewed",
    trust: trustIn(provenance, writer),
    provenance,
    change_id,
  };
  return { title, markdown, metadata };
}

/** A run that dies between drafting and committing leases the same transcript again, and words it anew. */
function transcriptKey({ source_type, source_id }: Provenance, { settings }: Host): string | undefined {
  const isTranscript = source_type === "conversation" && /^[0-9a-f]{64}$/.test(source_id);
  const commits = settings.tools.some(({ tool }) => tool === "transcripts.commit");
  return isTranscript && commits ? `${settings.workload}:conversation:${source_id}` : undefined;
}

export const draft = builtIn({
  name: "mimir.draft",
  description:
    "Puts a new page in the owner's review inbox. It is not searchable until the owner accepts it.",
  input: DraftInput,
  risk: "low",
  capability: "drafts",
  idempotent: true,

  prepare: async (input, host) =>
    ok({ facts: null, preview: pageDiff(undefined, contentOf(input, await writerOf(host))) }),

  ping: (host) => storeOf(host).readyToWrite(),

  async run(input, host, { callId: change_id, cause }) {
    const { provenance } = input;
    const idempotency_key = transcriptKey(provenance, host) ?? change_id;
    // The owner may have accepted it since, and then AFFiNE no longer knows it by its title.
    const page_id = await mimirOf(host).changedPage(envelope(idempotency_key, cause));
    if (page_id) return ok({ content: { change_id, page_id, note: ALREADY_DRAFTED } });

    const content = contentOf(input, await writerOf(host, change_id), change_id);
    const written = await storeOf(host, cause).create(content);
    if (!written.ok) return written;
    const details = {
      change_id,
      idempotency_key,
      mode: "create-review-draft",
      expected_revision: null,
      provenance,
    } as const;
    return recorded(host, cause, written.value, details, pageDiff(undefined, content));
  },
});
