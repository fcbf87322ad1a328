import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN, type ObjectEnv } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import { Index } from "../../durable-objects/index/index.ts";
import { Pages } from "../../durable-objects/pages/pages.ts";
import type { Page, Query } from "../../shared/knowledge/back-ends.ts";
import type {
  Candidates,
  DraftRequest,
  KnowledgeService,
  LibrarianService,
} from "../../shared/knowledge/service.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";

export { default } from "../../shared/platform/rpc-only.ts";
export { Index, Pages };

interface Env extends ObjectEnv {
  INDEX: DurableObjectNamespace<Index>;
  PAGES: DurableObjectNamespace<Pages>;
}

export class Knowledge extends WorkerEntrypoint<Env> implements KnowledgeService {
  candidates({ payload }: Envelope<Query>): Promise<Candidates | null> {
    return this.env.INDEX.getByName(MAIN).candidates(payload);
  }

  read({ payload }: Envelope<string[]>): Promise<Page[]> {
    return this.env.PAGES.getByName(MAIN).read(payload);
  }

  createDraft({ payload }: Envelope<DraftRequest>): Promise<Page> {
    return this.env.PAGES.getByName(MAIN).createDraft(payload);
  }
}

export class Librarian extends WorkerEntrypoint<Env> implements LibrarianService {
  async importAndIndex({
    payload,
  }: Envelope<Page[]>): Promise<{ generation_id: string; page_count: number }> {
    await this.env.PAGES.getByName(MAIN).replaceImported(payload);
    const canonical = payload.filter(({ metadata }) => metadata.canonical_state === "canonical");
    return {
      generation_id: await this.env.INDEX.getByName(MAIN).rebuild(canonical),
      page_count: canonical.length,
    };
  }
}

export const Steward = stewardOf(() => [
  { binding: "INDEX", name: MAIN },
  { binding: "PAGES", name: MAIN },
]);
