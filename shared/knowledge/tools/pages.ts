import type { Probe } from "../../calls/service.ts";
import { ok, type Result, refuse } from "../../errors/result.ts";
import { type Cause, envelope } from "../../platform/envelope.ts";
import type { BuiltInAnswer } from "../../tools/built-in.ts";
import type { Host } from "../../tools/connector.ts";
import { AffineStore } from "../affine/store.ts";
import { type Change, diffReference } from "../change.ts";
import type { Page, PageHead, PageStore, Written } from "../page.ts";
import type { KnowledgeService } from "../service.ts";
import type { WorkloadKnowledgeSettings } from "../settings.ts";

const EMBEDDED_BATCH = 100;

/** The same answer for a page that is missing, so that nothing shows what exists. */
export const NOT_READABLE = refuse(
  "classification_denied",
  "page_not_readable",
  "There is no such page that this workload may read.",
);

/** One for each Ledger, so that its tools share one MCP session. */
const affineStores = new WeakMap<Host, AffineStore>();

function affineOf(host: Host): AffineStore | undefined {
  const { affine } = host.settings as WorkloadKnowledgeSettings;
  if (affine && !affineStores.has(host))
    affineStores.set(host, new AffineStore(affine, host.env, host.memory));
  return affineStores.get(host);
}

export async function probeKnowledge(host: Host): Promise<Probe[]> {
  const probe = await affineOf(host)?.probe(`${host.settings.workload}/affine`);
  return probe ? [probe] : [];
}

export function mimirOf(host: Host): KnowledgeService {
  return host.env.MIMIR as KnowledgeService;
}

function embeddedStore(mimir: KnowledgeService, cause?: Cause): PageStore {
  return {
    workspace: "embedded",
    batch: EMBEDDED_BATCH,
    heads: async (pageIds) => ok(await mimir.heads(envelope(pageIds, cause))),
    read: async (pageIds) => ok(await mimir.read(envelope(pageIds, cause))),
    readyToWrite: async () => ok(null),
    rewritable: async () => ok(null),
    create: async (content) => ok({ page: await mimir.create(envelope(content, cause)) }),
    async rewrite(rewrite) {
      const page = await mimir.rewrite(envelope(rewrite, cause));
      return page.ok ? ok({ page: page.value }) : page;
    },
  };
}

/** The pages as this workload's own identity sees them, before its clearance is applied. */
export function storeOf(host: Host, cause?: Cause): PageStore {
  return affineOf(host) ?? embeddedStore(mimirOf(host), cause);
}

export function mayRead({ settings }: Host, { trashed, metadata }: PageHead): boolean {
  return !trashed && settings.classifications.includes(metadata.classification);
}

export async function clearedPage(host: Host, cause: Cause, pageId: string): Promise<Result<Page>> {
  const pages = await storeOf(host, cause).read([pageId]);
  if (!pages.ok) return pages;
  const [page] = pages.value;
  return page && mayRead(host, page) ? ok(page) : NOT_READABLE;
}

/** Puts a finished write on record, which also updates the review inbox and the index. */
export async function recorded(
  host: Host,
  cause: Cause,
  { page, identity }: Written,
  details: Pick<Change, "change_id" | "idempotency_key" | "mode" | "expected_revision" | "provenance">,
  diff: string,
): Promise<Result<BuiltInAnswer>> {
  const { page_id, revision, title, trashed, metadata } = page;
  const { classification } = metadata;
  const change: Change = {
    schema: "pantheon.affine-change.v1",
    ...details,
    workspace_id: storeOf(host).workspace,
    page_id,
    diff_reference: diffReference(diff),
    classification,
  };
  const head = { page_id, revision, title, trashed, metadata };
  await mimirOf(host).recordChange(envelope({ change, diff, page: head }, cause));
  return ok({
    content: { change_id: change.change_id, page_id, revision, change },
    identity,
    classification,
  });
}
