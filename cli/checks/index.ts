import { MEM0_COMPONENT, Mem0 } from "../../shared/knowledge/search/mem0.ts";
import type { Candidate } from "../../shared/knowledge/service.ts";
import type { Manifest } from "../../shared/manifest/manifest.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import { canEditPages, pageComponents, pageConfiguration, usesAffine } from "../knowledge/configured.ts";
import { rebuild } from "../knowledge/rebuild.ts";
import { directly, putHerons, putPage } from "../knowledge/shelf.ts";

function usesMem0({ knowledge }: Manifest): boolean {
  return knowledge?.search.type === "mem0";
}

async function hitsFor({ first }: Rig, query: string): Promise<Candidate[]> {
  const answer = await first.call<{ results: Candidate[] }>("mimir.search", { query });
  if (!answer.result) throw new Error(answer.safe_message);
  return answer.result.structuredContent.results;
}

/** Builds, and gives the manifest's hash. */
async function built({ stack }: Rig): Promise<string> {
  const { problems, manifest_hash } = (await rebuild(stack.api)).generation;
  if (problems) throw new Error(problems.join("\n"));
  return manifest_hash;
}

const reclassified: Check = {
  name: "a page that is reclassified after indexing is no longer found",
  kind: "negative",
  expected: { before: true, after: false },
  async run(rig) {
    const text = "The otter sleeps in the boathouse.";
    const { page_id } = await putPage(rig, "Otter", "general", text);
    const isFound = async (): Promise<boolean> =>
      (await hitsFor(rig, text)).some((hit) => hit.affine_page_id === page_id);
    await built(rig);
    const before = await isFound();
    await putPage(rig, "Otter", "sensitive", text);
    return { before, after: await isFound() };
  },
};

const checks: Check[] = [
  {
    name: "a search finds the cleared page at its revision, and not the sensitive one",
    kind: "positive",
    expected: { cleared: true, secret: false },
    async run(rig) {
      const { cleared, secret } = await putHerons(rig);
      await built(rig);
      const hits = await hitsFor(rig, "What is under the stone heron?");
      return {
        cleared: hits.some(
          (hit) => hit.affine_page_id === cleared.page_id && hit.affine_revision === cleared.revision,
        ),
        secret: hits.some((hit) => hit.affine_page_id === secret.page_id),
      };
    },
  },
  {
    name: "a search for a sensitive page's own words reveals nothing of it",
    kind: "negative",
    expected: false,
    run: async (rig) =>
      /sensitive|painted/.test(JSON.stringify(await hitsFor(rig, "The safe code is painted"))),
  },
  {
    name: "deleting the index and rebuilding it, twice, gives the same manifest and the same hits",
    kind: "retry",
    expected: { distinct: 1, costsNothingUnchanged: true },
    async run(rig) {
      const outcome = async (): Promise<string> =>
        [await built(rig), ...(await hitsFor(rig, "spare key heron")).map(({ chunk_id }) => chunk_id)].join();
      const outcomes = new Set([await outcome()]);
      for (let round = 0; round < 2; round++) {
        await rig.stack.api.post("/api/index/delete");
        outcomes.add(await outcome());
      }
      return { distinct: outcomes.size, costsNothingUnchanged: (await rebuild(rig.stack.api)).unchanged };
    },
  },
  {
    name: "the index serves after a restart",
    kind: "restart",
    expected: true,
    async run(rig) {
      const { cleared } = await putHerons(rig);
      await built(rig);
      return async () =>
        (await hitsFor(rig, "spare key heron")).some((hit) => hit.affine_page_id === cleared.page_id);
    },
  },
];

export default {
  implementation: "durable-objects/index",
  isConfigured: ({ knowledge }) => knowledge !== undefined,
  components: (manifest) => [...pageComponents(manifest), ...(usesMem0(manifest) ? [MEM0_COMPONENT] : [])],
  configuration: (manifest) => [pageConfiguration(manifest), manifest.knowledge?.search],
  leavesTrace: (manifest) => usesAffine(manifest) || usesMem0(manifest),
  knownGaps: (manifest) => [
    ...(usesMem0(manifest)
      ? [
          "Mem0's keys have no scope: any key can read and delete everything. Only Pantheon's client keeps to a generation.",
          "Mem0 reports no version, and keeps deleted text in its history database.",
        ]
      : []),
    ...(usesAffine(manifest)
      ? ["Pantheon cannot tell whether the indexer's AFFiNE user is read-only. It sends that user no write."]
      : []),
  ],
  stage(stage) {
    const { real, manifest, first } = stage;
    first.tools["mimir.search"] = {};
    const search = real.manifest.knowledge?.search;
    if (search?.type !== "mem0") return;
    manifest.knowledge = { ...manifest.knowledge, search: real.input.knowledge?.search };
    const { upstream, env } = directly(search, stage);
    const mem0 = new Mem0(upstream, env, manifest.knowledge.namespace ?? stage.namespace);
    stage.onStop(async () => {
      for (let more = await mem0.remove(); more.ok && more.value; ) more = await mem0.remove();
    });
  },
  checks: (manifest) => (canEditPages(manifest) ? [...checks, reclassified] : checks),
} satisfies Capability;
