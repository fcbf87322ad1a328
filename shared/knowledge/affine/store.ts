import * as z from "zod";
import { ok, type Result, refuse } from "../../errors/result.ts";
import {
  type PageContent,
  type PageHead,
  type PageStore,
  type Rewrite,
  STALE_REVISION,
  type Written,
} from "../page.ts";
import { UNCONFIRMED } from "./connector.ts";
import { documentText, documentTitle, holds } from "./document.ts";
import { AffineReader, pageIn } from "./reader.ts";

const LOSSY = refuse(
  "validation_failed",
  "lossy_page",
  "This page holds things that Markdown cannot, such as a database or an attachment. Change it in AFFiNE. Nothing was written.",
);
const EDITED_MEANWHILE = refuse(
  "conflict",
  "draft_edited",
  "Someone edited the half-finished draft in AFFiNE. It is left as it is.",
);

/** Once something is written, a refusal may no longer promise that nothing happened. */
function afterWriting<Value>(result: Result<Value>): Result<Value> {
  return result.ok ? result : { ...UNCONFIRMED, reason: result.reason };
}

/** AFFiNE's pages, read and written as one workload's user. */
export class AffineStore extends AffineReader implements PageStore {
  get workspace(): string {
    return this.settings.workspace;
  }

  heads(pageIds: string[]): Promise<Result<PageHead[]>> {
    return this.read(pageIds);
  }

  async readyToWrite(): Promise<Result<unknown>> {
    const probed = await this.connector.probe();
    return probed.ok ? this.connector.checksRevisions() : probed;
  }

  async rewritable(docId: string): Promise<Result<unknown>> {
    const checked = await this.connector.checksRevisions();
    if (!checked.ok) return checked;
    const exported = await this.connector.read(
      "export_doc_markdown",
      { docId },
      z.object({ lossy: z.boolean() }),
    );
    return exported.ok && exported.value.lossy ? LOSSY : exported;
  }

  async create(content: PageContent): Promise<Result<Written>> {
    const ready = await this.readyToWrite();
    if (!ready.ok) return ready;
    const title = documentTitle(content, this.settings.namespace);
    const earlier = await this.titled(title);
    if (!earlier.ok) return earlier;
    if (earlier.value.length === 0) {
      const created = await this.connector.write("create_doc_from_markdown", {
        title,
        markdown: documentText(content),
      });
      if (!created.ok && created !== UNCONFIRMED) return created;
    }
    const finished = await this.#finish(title, content);
    return finished === EDITED_MEANWHILE ? finished : afterWriting(finished);
  }

  async rewrite({ page_id, expected_revision, content, trash }: Rewrite): Promise<Result<Written>> {
    const ready = await this.readyToWrite();
    if (!ready.ok) return ready;
    const current = await this.fetch(page_id);
    if (!current.ok) return current;
    const page = pageIn(current.value);
    if (!page) return STALE_REVISION;
    if (page.metadata.change_id !== content.metadata.change_id) {
      // `trash_doc` takes no revision, so this write comes first even then.
      const replaced = page.trashed
        ? STALE_REVISION
        : await this.#replace(page_id, expected_revision, content);
      if (!replaced.ok) return replaced;
    }
    return afterWriting(trash ? await this.#trash(page_id, content) : await this.#retitle(page_id, content));
  }

  /** Creation is several writes, of which any first few may have survived, and a lost one may land late. */
  async #finish(title: string, content: PageContent): Promise<Result<Written>> {
    const found = await this.titled(title);
    if (!found.ok) return found;
    const [kept, ...twins] = found.value.filter(({ inTrash }) => !inTrash);
    if (!kept) return found.value.length > 0 ? EDITED_MEANWHILE : UNCONFIRMED;
    for (const { id } of twins) await this.connector.write("trash_doc", { docId: id });

    const current = await this.fetch(kept.id);
    if (!current.ok) return current;
    if (current.value && !pageIn(current.value)) {
      const text = await this.connector.read(
        "export_doc_markdown",
        { docId: kept.id },
        z.object({ markdown: z.string() }),
      );
      if (!text.ok) return text;
      if (text.value.markdown.trim() !== "") return EDITED_MEANWHILE;
      const filled = await this.#replace(kept.id, current.value.revision, content);
      if (!filled.ok) return filled;
    }
    return this.#readBack(kept.id, content);
  }

  #replace(docId: string, expectedRevision: string, content: PageContent): Promise<Result<unknown>> {
    return this.connector.write("replace_doc_with_markdown", {
      docId,
      markdown: documentText(content),
      expectedRevision,
    });
  }

  async #retitle(docId: string, content: PageContent): Promise<Result<Written>> {
    const current = await this.fetch(docId);
    if (!current.ok) return current;
    const title = documentTitle(content, this.settings.namespace);
    if (current.value && current.value.title !== title) {
      const expectedRevision = current.value.revision;
      const renamed = await this.connector.write("update_doc_title", { docId, title, expectedRevision });
      if (!renamed.ok) return renamed;
    }
    return this.#readBack(docId, content);
  }

  async #trash(docId: string, content: PageContent): Promise<Result<Written>> {
    const trashed = await this.connector.write("trash_doc", { docId });
    const written = trashed.ok ? await this.#readBack(docId, content) : trashed;
    return written.ok && !written.value.page.trashed ? UNCONFIRMED : written;
  }

  /** A person's edit can slip past the revision check, and the connector's user can be switched. */
  async #readBack(docId: string, content: PageContent): Promise<Result<Written>> {
    const [fetched, user] = await Promise.all([this.fetch(docId), this.connector.user()]);
    if (!fetched.ok) return fetched;
    if (!user.ok) return user;
    const page = pageIn(fetched.value);
    return page && holds(page, content)
      ? ok({ page, identity: user.value })
      : { ...UNCONFIRMED, reason: "read_back_failed" };
  }
}
