import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { HonoServer } from "./hono-server.ts";

export const MEM0_KEY = "mem0-key";
export const DIMENSIONS = 256;

const IDS = ["user_id", "agent_id", "run_id"];
const MAX_TOP_K = 1000;

/** A local embedder: a unit vector of hashed words. */
export function embed(text) {
  const vector = Array(DIMENSIONS).fill(0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [""]) {
    vector[
      [...word].reduce((hash, letter) => (hash * 131 + letter.codePointAt(0)) % 1_000_003, 7) % DIMENSIONS
    ]++;
  }
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}

/** Stands in for Mem0's engine, with the faults that its users have met. */
export class FaultyEngine {
  rows = [];
  /** Any of: ignores-filters, finds-nothing, rewrites, stores-nothing, inverts, caps-listings. */
  faults = new Set();

  add({ messages, metadata, infer, ...ids }) {
    const text = messages[0].content;
    const memory =
      this.faults.has("rewrites") || infer !== false ? text.split(" ").slice(-2).join(" ") : text;
    const row = { id: randomUUID(), memory, metadata, ...ids };
    if (this.faults.has("stores-nothing")) return [];
    this.rows.push(row);
    return [{ id: row.id, memory, event: "ADD" }];
  }

  list(filters, topK) {
    return this.#matching(filters).slice(0, this.faults.has("caps-listings") ? 100 : topK);
  }

  search(query, filters, topK) {
    if (this.faults.has("finds-nothing")) return [];
    const wanted = embed(query);
    const scored = this.#matching(filters).map((row) => {
      const cosine = embed(row.memory).reduce((sum, value, at) => sum + value * wanted[at], 0);
      return { ...row, score: this.faults.has("inverts") ? 1 - cosine : cosine };
    });
    const found = scored.filter(({ score }) => score >= 0.1).sort((a, b) => b.score - a.score);
    return this.faults.has("ignores-filters") ? found.reverse() : found.slice(0, topK);
  }

  delete(id) {
    this.rows = this.rows.filter((row) => row.id !== id);
  }

  #matching(filters) {
    const holds = (row, [key, value]) => (value.in ?? [value]).includes(row[key] ?? row.metadata?.[key]);
    return this.rows.filter(
      (row) =>
        this.faults.has("ignores-filters") || Object.entries(filters).every((filter) => holds(row, filter)),
    );
  }
}

/** Mem0's REST server, in front of either engine. */
export class Mem0Server extends HonoServer {
  adds = 0;
  /** Runs after each add, and may hold up its reply. */
  afterAdd = () => {};

  constructor(engine) {
    super();
    this.engine = engine;
  }

  get entry() {
    return { type: "mem0", url: this.url, secret: "MEM0_KEY" };
  }

  app() {
    const { engine } = this;
    return (
      new Hono()
        // A bearer token wins over the key, and is read as one of Mem0's own.
        .use((c, next) =>
          c.req.header("x-api-key") === MEM0_KEY && !c.req.header("authorization")
            ? next()
            : c.json({ detail: "Unauthorized" }, 401),
        )
        .post("/memories", async (c) => {
          const results = await engine.add(await c.req.json());
          await this.afterAdd(++this.adds);
          return c.json({ results });
        })
        .get("/memories", async (c) => {
          const topK = Number(c.req.query("top_k") ?? 20);
          if (topK > MAX_TOP_K) return c.json({ detail: [{ msg: "top_k is too big" }] }, 422);
          const filters = Object.fromEntries(
            Object.entries(c.req.query()).filter(([key]) => IDS.includes(key)),
          );
          return c.json({ results: await engine.list(filters, topK) });
        })
        .post("/search", async (c) => {
          const { query, filters, top_k = 20 } = await c.req.json();
          if (!IDS.some((id) => filters?.[id])) return c.json({ detail: "An id is required" }, 400);
          return c.json({ results: await engine.search(query, filters, top_k) });
        })
        .delete("/memories/:id", async (c) => {
          await engine.delete(c.req.param("id"));
          return c.json({ message: "Deleted" });
        })
    );
  }
}
