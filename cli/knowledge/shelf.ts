import { join } from "node:path";
import { documentText, documentTitle } from "../../shared/knowledge/affine/document.ts";
import { AffineStore } from "../../shared/knowledge/affine/store.ts";
import type { Classification } from "../../shared/knowledge/conventions.ts";
import { noteText, pageIdOf } from "../../shared/knowledge/notes.ts";
import { type PageContent, revisionOf } from "../../shared/knowledge/page.ts";
import type { UpstreamEntry } from "../../shared/manifest/fields.ts";
import type { AffineIdentity } from "../../shared/manifest/knowledge.ts";
import type { Manifest } from "../../shared/manifest/manifest.ts";
import { secretNamesOf, type Upstream } from "../../shared/platform/upstream.ts";
import { CliError } from "../command.ts";
import { writeWhole } from "../files.ts";
import type { Check, Rig, Stage } from "../gates/capability.ts";
import { canEditPages, writersOf } from "./configured.ts";
import { notesFolderOf } from "./folder.ts";
import { importNotes } from "./import.ts";

/** A deployment whose AFFiNE users only read keeps its check pages under this name, made once by hand. */
const STANDING_NAMESPACE = "pantheon";

interface Placed {
  page_id: string;
  revision: string;
}

/** Where checks put their synthetic pages, behind Pantheon's back, as the owner's editor would. */
interface Shelf {
  put(content: PageContent, rig: Rig): Promise<Placed>;
}

const shelves = new WeakMap<Stage, Shelf>();

/** One of the user's upstreams, to be reached from this process. */
export function directly(
  entry: UpstreamEntry,
  { real }: Stage,
): { upstream: Upstream; env: Record<string, unknown> } {
  const { url, secret, headers, timeout } = entry;
  const env = Object.fromEntries(secretNamesOf(entry).map((name) => [name, real.secret(name)]));
  return { upstream: { url, secret, headers, timeoutMs: timeout }, env };
}

function folderShelf(): Shelf {
  return {
    async put(content, { stack }) {
      const path = `${content.title}.md`;
      writeWhole(join(stack.dir, "notes", path), noteText(content));
      const folder = notesFolderOf(stack.stack.plan.deployment);
      if (folder) await importNotes(folder, stack.api);
      return { page_id: pageIdOf(path), revision: revisionOf(content) };
    },
  };
}

/** Close it afterwards: a connector allows only 32 sessions. */
function connectTo(
  identity: AffineIdentity,
  workspace: string,
  stage: Stage,
  namespace?: string,
): AffineStore {
  const values = new Map<string, unknown>();
  const memory = { get: <Value>(key: string) => values.get(key) as Value, set: values.set.bind(values) };
  const { upstream, env } = directly(identity, stage);
  return new AffineStore({ upstream, user: identity.user, workspace, namespace }, env, memory);
}

/** The throwaway stack borrows only two of the user's connectors, so this asks every one that matters. */
export function connectorsCheck(manifest: Manifest, use: "read" | "write"): Check[] {
  const pages = manifest.knowledge?.pages;
  if (pages?.type !== "affine") return [];
  const names = use === "write" ? writersOf(manifest) : Object.keys(manifest.workloads);
  const run = async ({ stage }: Rig): Promise<string[]> => {
    const problems: string[] = [];
    for (const name of names) {
      const identity = manifest.workloads[name]?.affine;
      if (!identity) continue;
      const store = connectTo(identity, pages.workspace, stage);
      const ready = await (use === "write" ? store.readyToWrite() : store.connector.probe());
      await store.connector.close();
      if (!ready.ok) problems.push(`${name}: ${ready.message}`);
    }
    return problems;
  };
  const name =
    use === "write"
      ? "every writer's AFFiNE connector checks expectedRevision"
      : "every workload's AFFiNE connector is signed in as its own user";
  return [{ name, kind: "negative", expected: [], run }];
}

function affineShelf(reader: AffineStore, namespace: string, stage: Stage): Shelf {
  const isStanding = namespace === STANDING_NAMESPACE;
  stage.onStop(async () => {
    for (let cursor: string | undefined = ""; !isStanding && cursor !== undefined; ) {
      const listed = await reader.list(cursor || undefined);
      if (!listed.ok) break;
      for (const docId of listed.value.pageIds) await reader.connector.write("trash_doc", { docId });
      cursor = listed.value.next;
    }
    await reader.connector.close();
  });
  const placed = new Map<string, Placed>();
  return {
    async put(content) {
      // Writing the same text again would move AFFiNE's revision.
      const known = placed.get(revisionOf(content));
      if (known) return known;
      const title = documentTitle(content, namespace);
      const markdown = documentText(content);
      const idOf = async (): Promise<string | undefined> => {
        const found = await reader.titled(title);
        if (!found.ok) throw new CliError(found.message);
        return found.value.find(({ inTrash }) => !inTrash)?.id;
      };
      const docId = await idOf();
      if (!docId) await reader.connector.write("create_doc_from_markdown", { title, markdown });
      else if (!isStanding) await reader.connector.write("replace_doc_with_markdown", { docId, markdown });
      const pages = await reader.read([docId ?? (await idOf()) ?? "none"]);
      if (!pages.ok) throw new CliError(pages.message);
      const [page] = pages.value;
      if (page) placed.set(revisionOf(content), page);
      if (page) return page;
      throw new CliError(
        `The checks need a page that they could not make. In AFFiNE, make one titled "${title}":\n\n${markdown}`,
      );
    },
  };
}

/** Gives the throwaway deployment the user's kind of pages, under a namespace of its own. */
export function stagePages(stage: Stage): void {
  const { manifest, input } = stage.real;
  const pages = manifest.knowledge?.pages;
  if (pages?.type !== "affine") {
    writeWhole(join(stage.dir, "notes", ".keep"), "");
    stage.manifest.knowledge = { pages: { import: "notes" }, namespace: stage.namespace };
    shelves.set(stage, folderShelf());
    return;
  }
  // An AFFiNE user cannot be synthetic, so the synthetic workloads borrow connectors, a writer's first.
  const names = [...new Set([...writersOf(manifest), ...Object.keys(manifest.workloads)])];
  const [first = "", second = ""] = names.filter((name) => manifest.workloads[name]?.affine);
  const identity = manifest.workloads[first]?.affine;
  if (!identity)
    throw new CliError("No workload has an `affine` connector, so there is nothing to check AFFiNE through.");
  const namespace = canEditPages(manifest) ? stage.namespace : STANDING_NAMESPACE;
  stage.manifest.knowledge = { pages: input.knowledge?.pages, namespace };
  stage.first.affine = input.workloads[first]?.affine;
  stage.second.affine = input.workloads[second]?.affine;
  shelves.set(stage, affineShelf(connectTo(identity, pages.workspace, stage, namespace), namespace, stage));
}

/** Writes a canonical page, or writes over the one with that title. */
export function putPage(
  rig: Rig,
  title: string,
  classification: Classification,
  markdown: string,
): Promise<Placed> {
  const metadata = { type: "Topic", classification, canonical_state: "canonical" } as const;
  return (shelves.get(rig.stage) as Shelf).put({ title, markdown, metadata }, rig);
}

/** Two pages that differ in little but whether `first` is cleared for them. */
export async function putHerons(rig: Rig): Promise<{ cleared: Placed; secret: Placed }> {
  return {
    cleared: await putPage(rig, "Spare key", "private", "The spare key is under the stone heron."),
    secret: await putPage(rig, "Safe code", "sensitive", "The safe code is painted on the stone heron."),
  };
}

export function draftOf(title: string, source_type = "check"): object {
  return {
    title,
    markdown: `${title} is a synthetic page.`,
    type: "Topic",
    provenance: { source_type, source_id: "1" },
  };
}

/** A page as the first workload reads it, or undefined if it is refused. */
export async function readPage(
  { first }: Rig,
  page_id: string,
): Promise<Record<string, unknown> | undefined> {
  return (await first.call("mimir.read", { page_id })).result?.structuredContent;
}
