import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { rebuild } from "../../cli/knowledge/rebuild.ts";
import { MEM0_KEY, Mem0Server } from "../stand-ins/mem0.ts";
import { runChecks } from "../support/checks.ts";
import { deploymentFolder } from "../support/cli.ts";
import { freshDeployment, until } from "../support/deployment.ts";
import { DEFAULTS, titlesFor } from "../support/knowledge.ts";
import { realEngine } from "./mem0/engine.ts";

let engine, mem0, stack, manifest;

beforeAll(async () => {
  engine = await realEngine();
  mem0 = await new Mem0Server(engine).start();
  manifest = {
    knowledge: {
      pages: { import: join(import.meta.dirname, "../../example/notes"), defaults: DEFAULTS },
      search: mem0.entry,
      namespace: "test",
    },
    workloads: { ody: { classifications: ["general", "private"], tools: { "mimir.search": {} } } },
  };
  stack = await freshDeployment(manifest, { secrets: { MEM0_KEY } });
});

afterAll(async () => {
  await stack?.dispose();
  await mem0?.stop();
  engine?.stop();
});

const rowsOf = (generation) =>
  engine.list({ user_id: "pantheon-test", run_id: generation.generation_id }, 1000);

it("passes the index's own checks on the real engine", async () => {
  const { checks, failed } = await runChecks(deploymentFolder(manifest, { MEM0_KEY }), ["index"]);

  expect(failed).toEqual([]);
  expect(checks.length).toBeGreaterThanOrEqual(5);
});

it("stores the example notes verbatim, finds them, and retires only the old generation", async () => {
  const first = (await rebuild(stack.api)).generation;
  expect(first.status).toBe("active");
  expect(await rowsOf(first)).toHaveLength(first.chunk_count);
  expect((await titlesFor(stack.agent("ody"), "allotment water seed swap"))[0]).toBe(
    "Allotment meeting, December 2026",
  );

  const second = (await rebuild(stack.api, true)).generation;
  const third = (await rebuild(stack.api, true)).generation;

  await until(async () => (await rowsOf(first)).length === 0);
  expect(third.manifest_hash).toBe(first.manifest_hash);
  for (const kept of [second, third]) expect(await rowsOf(kept)).toHaveLength(first.chunk_count);
});
