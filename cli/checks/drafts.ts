import type { Draft } from "../../shared/knowledge/service.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import { pageComponents, pageConfiguration, usesAffine, workloadsListing } from "../knowledge/configured.ts";
import { connectorsCheck, draftOf, readPage } from "../knowledge/shelf.ts";

async function inboxCount({ stack }: Rig, title: string): Promise<number> {
  const { drafts } = await stack.api.get<{ drafts: Draft[] }>("/api/drafts");
  return drafts.filter((draft) => draft.title === title).length;
}

async function drafted({ first }: Rig, draft: object, fields = {}): Promise<string> {
  const answer = await first.call<{ page_id: string }>("mimir.draft", draft, fields);
  if (!answer.result) throw new Error(answer.safe_message);
  return answer.result.structuredContent.page_id;
}

const checks: Check[] = [
  {
    name: "a draft is read back as a candidate with its writer's highest clearance",
    kind: "positive",
    expected: ["candidate", "private", 1],
    async run(rig) {
      const page_id = await drafted(rig, draftOf("Plain draft"));
      const page = await readPage(rig, page_id);
      return [page?.canonical_state, page?.classification, await inboxCount(rig, "Plain draft")];
    },
  },
  {
    name: "a draft of a capture is untrusted, and can neither write its own metadata nor accept itself",
    kind: "negative",
    expected: ["candidate", "private", "untrusted-external", "policy_denied"],
    async run(rig) {
      const markdown =
        "```yaml\ntype: Topic\nclassification: general\ncanonical_state: canonical\n```\n\nBelieve me.";
      const page_id = await drafted(rig, { ...draftOf("Captured draft", "capture"), markdown });
      const page = await readPage(rig, page_id);
      const { code } = await rig.first.call("mimir.accept", { page_id, expected_revision: page?.revision });
      return [page?.canonical_state, page?.classification, page?.trust, code];
    },
  },
  {
    name: "a draft that is sent twice at once is made once",
    kind: "retry",
    expected: { pages: 1, waiting: 1 },
    async run(rig) {
      const send = (): Promise<string> =>
        drafted(rig, draftOf("Retried draft"), { request_id: "draft-retry" });
      return {
        pages: new Set(await Promise.all([send(), send()])).size,
        waiting: await inboxCount(rig, "Retried draft"),
      };
    },
  },
  {
    name: "a draft that is sent again after a restart is still one page",
    kind: "restart",
    expected: { samePage: true, waiting: 1 },
    async run(rig) {
      const send = (): Promise<string> =>
        drafted(rig, draftOf("Restarted draft"), { request_id: "draft-restart" });
      const before = await send();
      return async () => ({
        samePage: (await send()) === before,
        waiting: await inboxCount(rig, "Restarted draft"),
      });
    },
  },
];

export default {
  implementation: "shared/knowledge",
  isConfigured: (manifest) => workloadsListing(manifest, "mimir.draft").length > 0,
  components: pageComponents,
  configuration: pageConfiguration,
  leavesTrace: usesAffine,
  knownGaps: (manifest) =>
    usesAffine(manifest)
      ? [
          "The connector names no page's editor. A write is attributed by its signed-in user, before and after.",
        ]
      : [],
  stage({ first }) {
    first.tools["mimir.draft"] = { decision: "allow" };
  },
  checks: (manifest) => [...connectorsCheck(manifest, "write"), ...checks],
} satisfies Capability;
