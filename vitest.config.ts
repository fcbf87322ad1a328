import { cloudflareTest } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";

// Files share a process, so that each Worker is bundled once and not for every file.
const inNode = {
  isolate: false,
  testTimeout: 90_000,
  hookTimeout: 120_000,
  setupFiles: ["test/support/each-file.ts"],
};

export default defineConfig({
  test: {
    maxWorkers: 2,
    silent: "passed-only",
    projects: [
      {
        plugins: [
          cloudflareTest({ wrangler: { configPath: "./test/unit/wrangler.toml" }, remoteBindings: false }),
        ],
        test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 60_000, isolate: false },
      },
      { test: { name: "acceptance", include: ["test/acceptance/**/*.test.ts"], ...inNode } },
      {
        test: {
          name: "upstreams",
          include: ["test/upstreams/*.test.ts"],
          ...inNode,
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
