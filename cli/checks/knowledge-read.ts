import { join } from "node:path";
import { sha256 } from "../../shared/crypto/hash.ts";
import { writeWhole } from "../files.ts";
import type { Capability } from "../gates/capability.ts";

export default {
  implementation: "shared/knowledge",
  isConfigured: ({ knowledge }) => knowledge !== undefined,
  configuration: ({ knowledge }) => knowledge?.pages.type,
  stage({ dir, manifest, first, second }) {
    writeWhole(join(dir, "notes", "key.md"), "The spare key is under the heron.");
    manifest.knowledge = {
      pages: {
        import: "notes",
        defaults: { type: "Topic", classification: "private", canonical_state: "canonical" },
      },
    };
    for (const { tools } of [first, second]) tools["mimir.read"] = {};
  },
  checks: () => [
    {
      name: "a private page is read only with clearance",
      kind: "negative",
      expected: [200, 403],
      run: ({ first, second }) =>
        Promise.all(
          [first, second].map(
            async (agent) =>
              (await agent.call("mimir.read", { page_id: `page_${sha256("key.md").slice(0, 20)}` })).status,
          ),
        ),
    },
  ],
} satisfies Capability;
