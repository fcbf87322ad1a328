import type { OpenedDraft } from "../../shared/knowledge/service.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import { pageComponents, pageConfiguration, usesAffine, writersOf } from "../knowledge/configured.ts";
import { connectorsCheck, draftOf, putPage, readPage } from "../knowledge/shelf.ts";
import type { Answer } from "../operator/agent.ts";

async function askToUpdate(rig: Rig, title: string): Promise<{ page_id: string; ask(): Promise<Answer> }> {
  const { page_id, revision } = await putPage(rig, title, "private", "Before");
  const update = { page_id, expected_revision: revision, markdown: "After" };
  return {
    page_id,
    ask: () => rig.first.call("mimir.update", update, { request_id: title.replaceAll(" ", "-") }),
  };
}

async function approved({ stack, first }: Rig, asked: Answer): Promise<string> {
  await stack.decide(asked, "approve_once");
  const { state, code } = await first.outcome(asked);
  return code ?? state;
}

const checks: Check[] = [
  {
    name: "accepting a draft at the revision that was read makes it canonical",
    kind: "positive",
    expected: ["Accepted draft", "canonical", "reviewed"],
    async run(rig) {
      const made = await rig.first.call<{ page_id: string }>("mimir.draft", draftOf("Accepted draft"));
      const route = `/api/drafts/${made.result?.structuredContent.page_id}`;
      const { page_id, revision } = await rig.stack.api.get<OpenedDraft>(route);
      await rig.stack.api.post(`${route}/accept`, { revision });
      const page = await readPage(rig, page_id);
      return [page?.title, page?.canonical_state, page?.review_state];
    },
  },
  {
    name: "an edit between the request and its approval is a conflict, and is not overwritten",
    kind: "negative",
    expected: ["conflict", "Edited"],
    async run(rig) {
      const { page_id, ask } = await askToUpdate(rig, "Raced page");
      const asked = await ask();
      await putPage(rig, "Raced page", "private", "Edited");
      return [await approved(rig, asked), (await readPage(rig, page_id))?.markdown];
    },
  },
  {
    name: "a change waits for approval, and sending it again afterwards writes nothing more",
    kind: "retry",
    expected: { waiting: "Before", outcome: "succeeded", text: "After", isSameRevision: true },
    async run(rig) {
      const { page_id, ask } = await askToUpdate(rig, "Retried page");
      const asked = await ask();
      const waiting = (await readPage(rig, page_id))?.markdown;
      const outcome = await approved(rig, asked);
      const again = (await ask()).result?.structuredContent;
      const page = await readPage(rig, page_id);
      return { waiting, outcome, text: page?.markdown, isSameRevision: again?.revision === page?.revision };
    },
  },
  {
    name: "a change that is approved after a restart is made",
    kind: "restart",
    expected: ["succeeded", "After"],
    async run(rig) {
      const { page_id, ask } = await askToUpdate(rig, "Restarted page");
      const asked = await ask();
      return async () => [await approved(rig, asked), (await readPage(rig, page_id))?.markdown];
    },
  },
];

export default {
  implementation: "shared/knowledge",
  isConfigured: (manifest) => writersOf(manifest).length > 0,
  components: pageComponents,
  configuration: pageConfiguration,
  leavesTrace: usesAffine,
  knownGaps: (manifest) =>
    usesAffine(manifest)
      ? [
          "The connector checks a revision only against its own writes. An edit in AFFiNE at the same instant merges with ours, and is caught only if the read-back shows it.",
        ]
      : [],
  stage({ first }) {
    first.tools["mimir.update"] = {};
  },
  checks: (manifest) => [...connectorsCheck(manifest, "write"), ...checks],
} satisfies Capability;
