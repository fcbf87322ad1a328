import * as z from "zod";
import { sha256 } from "../../crypto/hash.ts";
import { ok, type Result, refuse } from "../../errors/result.ts";
import { readBounded } from "../../platform/bounded-body.ts";
import type { Bindings } from "../../platform/settings.ts";
import { reach, type Send, type Upstream } from "../../platform/upstream.ts";
import { type Hit, type IndexedChunk, type Query, READ_BACK_FAILED, type SearchBackEnd } from "./back-end.ts";

export const MEM0_COMPONENT = "mem0";
export const MIN_MEM0_VERSION = "2.0.15";

/** With the listings before and after, a step stays within 40 requests. */
const BATCH = 36;
const AT_ONCE = 6;
const MAX_ROWS = 1000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** Several hits may be of one page, or fail our own checks. */
const HITS_PER_RESULT = 4;

const Rows = z.object({
  results: z.array(
    z.object({
      id: z.string(),
      memory: z.string().nullish(),
      score: z.number().nullish(),
      user_id: z.string().nullish(),
      run_id: z.string().nullish(),
      metadata: z.record(z.string(), z.unknown()).nullish(),
    }),
  ),
});
type Row = z.output<typeof Rows>["results"][number];

const UNREACHABLE = refuse("connector_unavailable", "unreachable", "Mem0 cannot be reached.");
const WRONG_KEY = refuse("connector_unavailable", "wrong_credential", "Mem0 refused Pantheon's key.");
const UNREADABLE = refuse("connector_unavailable", "not_mem0", "Mem0's answer cannot be read.");

function isIntact({ memory, metadata }: Row): boolean {
  return sha256(memory ?? "") === metadata?.content_hash;
}

async function eachOf<Item>(items: Item[], act: (item: Item) => Promise<Result<unknown>>): Promise<Result> {
  for (let start = 0; start < items.length; start += AT_ONCE) {
    const results = await Promise.all(items.slice(start, start + AT_ONCE).map(act));
    const refusal = results.find((result) => !result.ok);
    if (refusal) return refusal;
  }
  return ok(null);
}

/**
 * Mem0's REST server. Its key can read and wipe everything, and its filters may be ignored, so each row
 * is checked for our scope, and rows are deleted only by their ids.
 */
export class Mem0 implements SearchBackEnd {
  readonly name = "mem0";
  readonly batch: number = BATCH;
  readonly sharesChunks = false;
  readonly #send: Send;
  readonly #user: string;

  constructor(upstream: Upstream, env: Bindings, scope: string) {
    this.#send = reach(upstream, env, (key) => ({ "x-api-key": key }));
    this.#user = `pantheon-${scope}`;
  }

  /** Mem0 has no health route, and reports no version. */
  async ping(): Promise<Result<object>> {
    const listed = await this.#list({ run_id: "probe" }, 1);
    return listed.ok ? ok({}) : listed;
  }

  async add(generation: string, chunks: IndexedChunk[]): Promise<Result> {
    // A listing cannot be paged, so each batch has an `agent_id` of its own. A retry gets the same one.
    const scope = { run_id: generation, agent_id: `batch-${chunks[0]?.id}` };
    const lacking = async (): Promise<Result<IndexedChunk[]>> => {
      const rows = await this.#list(scope, MAX_ROWS);
      if (!rows.ok) return rows;
      const isHeld = ({ chunk_id, text, classification }: IndexedChunk): boolean =>
        rows.value.some(
          ({ memory, metadata }) =>
            metadata?.chunk_id === chunk_id && metadata.classification === classification && memory === text,
        );
      return ok(chunks.filter((chunk) => !isHeld(chunk)));
    };

    const before = await lacking();
    if (!before.ok) return before;
    const added = await eachOf(before.value, ({ text, chunk_id, content_hash, classification, ...source }) =>
      this.#request("POST", "/memories", {
        messages: [{ role: "user", content: text }],
        user_id: this.#user,
        ...scope,
        infer: false,
        metadata: {
          chunk_id,
          content_hash,
          classification,
          affine_page_id: source.page_id,
          affine_revision: source.revision,
        },
      }),
    );
    const after = added.ok ? await lacking() : added;
    if (!after.ok) return after;
    const [lost] = after.value;
    if (!lost) return ok(null);
    const message = `Mem0 did not give back a chunk of page ${lost.page_id} as it was sent. It must honour infer: false, as ${MIN_MEM0_VERSION} and later do.`;
    return refuse("upstream_version_unsupported", READ_BACK_FAILED, message);
  }

  async search(generation: string, { text, classifications, limit }: Query): Promise<Result<Hit[]>> {
    const filters = { user_id: this.#user, run_id: generation, classification: { in: classifications } };
    const answer = await this.#request("POST", "/search", {
      query: text,
      filters,
      top_k: limit * HITS_PER_RESULT,
    });
    const rows = this.#ours(answer, generation);
    if (!rows.ok) return rows;
    return ok(
      rows.value
        .filter(isIntact)
        .map(({ metadata, score }) => ({ chunk_id: String(metadata?.chunk_id), score: score ?? 0 })),
    );
  }

  /** Without a generation, it removes from all of this scope's. */
  async remove(generation?: string): Promise<Result<boolean>> {
    const rows = await this.#list(generation ? { run_id: generation } : {}, MAX_ROWS);
    if (!rows.ok) return rows;
    const removed = await eachOf(rows.value.slice(0, BATCH), ({ id }) =>
      this.#request("DELETE", `/memories/${encodeURIComponent(id)}`),
    );
    return removed.ok ? ok(rows.value.length > 0) : removed;
  }

  async #list(scope: { run_id?: string; agent_id?: string }, limit: number): Promise<Result<Row[]>> {
    const query = new URLSearchParams({ user_id: this.#user, ...scope, top_k: String(limit) });
    return this.#ours(await this.#request("GET", `/memories?${query}`), scope.run_id);
  }

  #ours(answer: Result<unknown>, generation: string | undefined): Result<Row[]> {
    if (!answer.ok) return answer;
    const rows = Rows.safeParse(answer.value).data?.results;
    if (!rows) return UNREADABLE;
    return ok(
      rows.filter(({ user_id, run_id }) => user_id === this.#user && run_id === (generation ?? run_id)),
    );
  }

  async #request(method: string, path: string, body?: object): Promise<Result<unknown>> {
    try {
      const headers = { "content-type": "application/json" };
      const response = await this.#send(path, { method, headers, body: body && JSON.stringify(body) });
      const bytes = await readBounded(response, MAX_REPLY_BYTES);
      const { status } = response;
      if (status === 401 || status === 403) return WRONG_KEY;
      if (!response.ok) return refuse("connector_unavailable", `http_${status}`, `Mem0 answered ${status}.`);
      return ok(JSON.parse(String(bytes)));
    } catch (error) {
      return error instanceof SyntaxError ? UNREADABLE : UNREACHABLE;
    }
  }
}
