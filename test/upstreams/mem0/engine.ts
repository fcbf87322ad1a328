import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Hono } from "hono";
import { serveOnLoopback } from "../../../cli/gates/loopback.ts";
import { installDependencies } from "../../../cli/launch/prepare.mjs";
import { DIMENSIONS, embed } from "../../stand-ins/mem0.ts";

/** Install scripts are skipped, so the one native module is compiled here, against this Node's headers. */
function install() {
  installDependencies(import.meta.dirname);
  if (existsSync(join(import.meta.dirname, "node_modules/better-sqlite3/build/Release/better_sqlite3.node")))
    return;
  const env = {
    ...process.env,
    npm_config_nodedir: dirname(dirname(process.execPath)),
    npm_config_build_from_source: "true",
  };
  const built = spawnSync("npm", ["rebuild", "better-sqlite3", "--ignore-scripts=false"], {
    cwd: import.meta.dirname,
    env,
    encoding: "utf8",
  });
  if (built.status !== 0) throw new Error(`better-sqlite3 did not compile:\n${built.stderr}`);
}

/** OpenAI's embeddings route. It has no other, so a call to a language model fails the test. */
function startEmbedder() {
  const app = new Hono().post("/v1/embeddings", async (c) => {
    const { input, encoding_format } = await c.req.json();
    const encoded = (vector) =>
      encoding_format === "base64" ? Buffer.from(new Float32Array(vector).buffer).toString("base64") : vector;
    return c.json({
      data: [input].flat().map((text, index) => ({ index, embedding: encoded(embed(text)) })),
    });
  });
  return serveOnLoopback(app.fetch);
}

/** The real `mem0ai` engine, under the names that Mem0's REST server uses. */
export async function realEngine() {
  install();
  const home = mkdtempSync(join(tmpdir(), "pantheon-mem0-"));
  Object.assign(process.env, { MEM0_TELEMETRY: "false", MEM0_DIR: home });
  const { Memory } = createRequire(import.meta.url)("mem0ai/oss");
  const embedder = await startEmbedder();
  const config = { apiKey: "unused", baseURL: `${embedder.origin}/v1` };
  const memory = new Memory({
    embedder: { provider: "openai", config: { ...config, embeddingDims: DIMENSIONS } },
    llm: { provider: "openai", config },
    vectorStore: { provider: "memory", config: { dimension: DIMENSIONS, dbPath: ":memory:" } },
    disableHistory: true,
  });
  return {
    add: async ({ messages, user_id, agent_id, run_id, infer, metadata }) =>
      (await memory.add(messages, { userId: user_id, agentId: agent_id, runId: run_id, infer, metadata }))
        .results,
    list: async (filters, topK) => (await memory.getAll({ filters, topK })).results,
    search: async (query, filters, topK) => (await memory.search(query, { filters, topK })).results,
    delete: (id) => memory.delete(id),
    stop() {
      rmSync(home, { recursive: true, force: true });
      return embedder.stop();
    },
  };
}
