import type { Capability, Check, Rig } from "../gates/capability.ts";
import { pageComponents, pageConfiguration, usesAffine } from "../knowledge/configured.ts";
import { connectorsCheck, putHerons, readPage, stagePages } from "../knowledge/shelf.ts";

async function revisionRead({ first }: Rig, page_id: string, fields = {}): Promise<unknown> {
  return (await first.call("mimir.read", { page_id }, fields)).result?.structuredContent.revision;
}

const checks: Check[] = [
  {
    name: "a read gives the page's text, metadata and current revision",
    kind: "positive",
    expected: { title: "Spare key", classification: "private", hasText: true, isCurrent: true },
    async run(rig) {
      const { page_id, revision } = (await putHerons(rig)).cleared;
      const page = await readPage(rig, page_id);
      return {
        title: page?.title,
        classification: page?.classification,
        hasText: String(page?.markdown).startsWith("The spare key is under the stone heron"),
        isCurrent: page?.revision === revision,
      };
    },
  },
  {
    name: "a page above the workload's clearance is refused just as a missing one is",
    kind: "negative",
    expected: { code: "classification_denied", alike: true },
    async run(rig) {
      const secret = await rig.first.call("mimir.read", { page_id: (await putHerons(rig)).secret.page_id });
      const missing = await rig.first.call("mimir.read", { page_id: "no-such-page" });
      return { code: secret.code, alike: secret.safe_message === missing.safe_message };
    },
  },
  {
    name: "a read that is sent again gives the same revision",
    kind: "retry",
    expected: [true, true],
    async run(rig) {
      const { page_id, revision } = (await putHerons(rig)).cleared;
      const read = async (): Promise<boolean> =>
        (await revisionRead(rig, page_id, { request_id: "page-read" })) === revision;
      return [await read(), await read()];
    },
  },
  {
    name: "a page keeps its id and revision through a restart",
    kind: "restart",
    expected: true,
    async run(rig) {
      const { page_id, revision } = (await putHerons(rig)).cleared;
      return async () => (await revisionRead(rig, page_id)) === revision;
    },
  },
];

export default {
  implementation: "shared/knowledge",
  isConfigured: ({ knowledge }) => knowledge !== undefined,
  components: pageComponents,
  configuration: pageConfiguration,
  leavesTrace: usesAffine,
  stage(stage) {
    stagePages(stage);
    stage.first.tools["mimir.read"] = {};
  },
  checks: (manifest) => [...connectorsCheck(manifest, "read"), ...checks],
} satisfies Capability;
