import * as z from "zod";
import { ok, type Result, refuse } from "../../errors/result.ts";
import { type Cause, envelope } from "../../platform/envelope.ts";
import { type BuiltInTool, builtIn } from "../../tools/built-in.ts";
import type { Host } from "../../tools/connector.ts";
import { type Change, pageDiff } from "../change.ts";
import { highestOf, type PageMetadata, Provenance } from "../conventions.ts";
import { type Page, type PageContent, STALE_REVISION } from "../page.ts";
import { Markdown, Title, trustIn, type Writer, writerOf } from "./drafting.ts";
import { clearedPage, mimirOf, NOT_READABLE, recorded, storeOf } from "./pages.ts";
import { PageId } from "./reading.ts";

const Target = z.strictObject({
  page_id: PageId,
  expected_revision: z.string().min(1).max(200).describe("The revision that mimir.read gave"),
});

const SUPERSEDES_ITSELF = refuse("validation_failed", "supersedes_itself", "A page cannot supersede itself.");

interface Edit<Input> extends Pick<BuiltInTool, "name" | "description" | "ownerOnlyWith"> {
  input: z.ZodType<Input>;
  mode: Change["mode"];
  capability?: BuiltInTool["capability"];
  /** The states that the page may be in. */
  from: PageMetadata["canonical_state"][];
  trash?: boolean;
  /** What it does, for the owner. The page's title follows. */
  verb: string;
  /** Applying it to its own result changes nothing more, which is what lets a retry finish the job. */
  apply(page: PageContent, input: Input, writer: Writer): PageContent;
  /** Another page that the owner's approval depends on. */
  related?(input: Input, host: Host, cause: Cause): Promise<Result<Page>>;
}

function inState(page: Page, states: Edit<never>["from"]): Result<Page> {
  const state = page.metadata.canonical_state;
  const message = `The page is ${state}, and this needs one that is ${states.join(" or ")}. Nothing was written.`;
  return states.includes(state) ? ok(page) : refuse("conflict", "wrong_state", message);
}

function withMetadata({ metadata, ...content }: PageContent, changes: Partial<PageMetadata>): PageContent {
  return { ...content, metadata: { ...metadata, ...changes } };
}

function titleOf({ title }: Page): string {
  return JSON.stringify(title.slice(0, 200).toWellFormed());
}

/** A change to an existing page. Each is high risk, so the owner approves its diff at one exact revision. */
function pageEdit<Input extends z.output<typeof Target> & { provenance?: Provenance }>(
  edit: Edit<Input>,
): BuiltInTool {
  const {
    name,
    description,
    ownerOnlyWith,
    input,
    mode,
    capability = "canonical-writes",
    trash = false,
  } = edit;
  return builtIn({
    name,
    description,
    ownerOnlyWith,
    input,
    capability,
    risk: "high",
    idempotent: true,

    ping: (host) => storeOf(host).readyToWrite(),

    async prepare(args, host, cause) {
      const found = await clearedPage(host, cause, args.page_id);
      if (!found.ok) return found;
      const page =
        found.value.revision === args.expected_revision ? inState(found.value, edit.from) : STALE_REVISION;
      if (!page.ok) return page;
      const related = await edit.related?.(args, host, cause);
      if (related?.ok === false) return related;
      const whole = await storeOf(host, cause).rewritable(args.page_id);
      if (!whole.ok) return whole;

      const after = edit.apply(page.value, args, await writerOf(host));
      const { classification } = after.metadata;
      const summary = [
        `${edit.verb} ${titleOf(page.value)}${related ? ` by ${titleOf(related.value)}` : ""}.`,
        classification === page.value.metadata.classification ? "" : `It becomes ${classification}.`,
        after.metadata.trust ? "Its text may have come from the web." : "",
      ];
      return ok({
        facts: [page.value.revision, related?.value.revision ?? null],
        summary: summary.filter(Boolean).join(" "),
        preview: pageDiff(page.value, after),
      });
    },

    async run(args, host, { callId: change_id, cause }) {
      const { page_id, expected_revision } = args;
      if (await mimirOf(host).changedPage(envelope(change_id, cause)))
        return ok({ content: { change_id, page_id } });
      const store = storeOf(host, cause);
      const pages = await store.read([page_id]);
      if (!pages.ok) return pages;
      const [page] = pages.value;
      if (!page) return NOT_READABLE;

      const content = withMetadata(edit.apply(page, args, await writerOf(host, change_id)), { change_id });
      const written = await store.rewrite({ page_id, expected_revision, content, trash });
      if (!written.ok) return written;
      const provenance = args.provenance ?? { source_type: "approval", source_id: change_id };
      const details = { change_id, idempotency_key: change_id, mode, expected_revision, provenance };
      return recorded(host, cause, written.value, details, pageDiff(page, content));
    },
  });
}

export const accept = pageEdit({
  name: "mimir.accept",
  description: "Makes a draft canonical.",
  ownerOnlyWith: "mimir.draft",
  input: Target,
  mode: "accept-review-draft",
  from: ["candidate"],
  verb: "Accept the draft",
  apply: (page) => withMetadata(page, { canonical_state: "canonical", review_state: "reviewed" }),
});

export const reject = pageEdit({
  name: "mimir.reject",
  description: "Moves a draft to the trash.",
  ownerOnlyWith: "mimir.draft",
  capability: "drafts",
  input: Target,
  mode: "reject-review-draft",
  from: ["candidate"],
  trash: true,
  verb: "Reject the draft",
  apply: (page) => withMetadata(page, { canonical_state: "archived", review_state: "reviewed" }),
});

export const update = pageEdit({
  name: "mimir.update",
  description: "Replaces the whole text of a canonical page, once the owner has approved the diff.",
  input: Target.extend({ markdown: Markdown, title: Title.optional(), provenance: Provenance.optional() }),
  mode: "update-canonical",
  from: ["canonical"],
  verb: "Change the page",
  apply: (page, { markdown, title = page.title, provenance }, writer) =>
    withMetadata(
      { ...page, markdown, title },
      {
        // The new text may draw on anything that its writer is cleared for.
        classification: highestOf([page.metadata.classification, ...writer.classifications]),
        trust: page.metadata.trust ?? trustIn(provenance, writer),
      },
    ),
});

export const supersede = pageEdit({
  name: "mimir.supersede",
  description: "Marks a canonical page as replaced by another canonical page, once the owner has approved.",
  input: Target.extend({ superseded_by: PageId }),
  mode: "supersede",
  from: ["canonical"],
  verb: "Supersede the page",
  apply: (page, { superseded_by }) =>
    withMetadata(page, { canonical_state: "superseded", superseded_by: [superseded_by] }),
  async related({ page_id, superseded_by }, host, cause) {
    const successor =
      superseded_by === page_id ? SUPERSEDES_ITSELF : await clearedPage(host, cause, superseded_by);
    return successor.ok ? inState(successor.value, ["canonical"]) : successor;
  },
});

export const trash = pageEdit({
  name: "mimir.trash",
  description: "Moves a page to the trash, once the owner has approved. Nothing is deleted for good.",
  input: Target,
  mode: "trash",
  from: ["canonical", "superseded", "archived"],
  trash: true,
  verb: "Trash the page",
  apply: (page) => withMetadata(page, { canonical_state: "archived" }),
});
