import type { Capability } from "../gates/capability.ts";

export default {
  implementation: "durable-objects/index",
  isConfigured: ({ knowledge }) => knowledge !== undefined,
  configuration: ({ knowledge }) => knowledge?.search,
  stage({ first, second }) {
    for (const { tools } of [first, second]) tools["mimir.search"] = {};
  },
  checks: () => [
    {
      name: "a private page is found only with clearance",
      kind: "negative",
      expected: [1, 0],
      run: ({ first, second }) =>
        Promise.all(
          [first, second].map(
            async (agent) =>
              (await agent.call<{ results: object[] }>("mimir.search", { query: "heron" })).result
                ?.structuredContent.results.length,
          ),
        ),
    },
  ],
} satisfies Capability;
