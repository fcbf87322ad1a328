import type { Capability } from "../gates/capability.ts";

export default {
  implementation: "shared/knowledge",
  isConfigured: ({ workloads }) => Object.values(workloads).some(({ tools }) => "mimir.draft" in tools),
  configuration: ({ knowledge }) => knowledge?.pages.type,
  stage({ first }) {
    first.tools["mimir.draft"] = { decision: "allow" };
  },
  checks: () => [
    {
      name: "a draft is a candidate with its writer's highest clearance",
      kind: "positive",
      expected: ["candidate", "private"],
      async run({ first }) {
        const draft = {
          title: "Check",
          markdown: "A check.",
          type: "Topic",
          provenance: { source_type: "check", source_id: "1" },
        };
        const page_id = (await first.call("mimir.draft", draft)).result?.structuredContent.page_id;
        const page = (await first.call("mimir.read", { page_id })).result?.structuredContent;
        return [page?.canonical_state, page?.classification];
      },
    },
  ],
} satisfies Capability;
