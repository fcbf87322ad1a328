import { INDEX_MIGRATIONS } from "../../migrations/index/index.ts";
import { newId } from "../../shared/crypto/ids.ts";
import type { Page, Query, SearchBackEnd } from "../../shared/knowledge/back-ends.ts";
import type { Candidates } from "../../shared/knowledge/service.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";
import { Fts } from "./fts.ts";

/** Index generations, and the pointer to the active one. */
export class Index extends PantheonObject {
  readonly #backEnd: SearchBackEnd = new Fts(this.sql);

  constructor(ctx: DurableObjectState, env: ObjectEnv) {
    super(ctx, env, "index", INDEX_MIGRATIONS);
  }

  async rebuild(pages: Page[]): Promise<string> {
    const generation = newId("gen");
    const chunks = pages.map(({ page_id, revision, title, markdown, metadata: { classification } }) => ({
      chunk_id: page_id,
      page_id,
      revision,
      classification,
      text: `${title}\n${markdown}`,
    }));
    await this.#backEnd.add(generation, chunks);
    const previous = this.memory.get<string>("active");
    this.memory.set("active", generation);
    if (previous) await this.#backEnd.remove(previous);
    return generation;
  }

  async candidates(query: Query): Promise<Candidates | null> {
    const generation = this.memory.get<string>("active");
    return generation ? { generation, hits: await this.#backEnd.search(generation, query) } : null;
  }
}
