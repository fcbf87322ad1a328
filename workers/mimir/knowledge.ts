import { WorkerEntrypoint } from "cloudflare:workers";
import type { Result } from "../../shared/errors/result.ts";
import type { Page, PageContent, PageHead, Rewrite } from "../../shared/knowledge/page.ts";
import type { Query } from "../../shared/knowledge/search/back-end.ts";
import type { Candidates, ChangeRecord, KnowledgeService } from "../../shared/knowledge/service.ts";
import type { Caller, Envelope } from "../../shared/platform/envelope.ts";
import { type Env, indexOf, pagesOf } from "./env.ts";

/** What a workload's Heimdall may ask. None of it reads through the indexer's AFFiNE identity. */
export class Knowledge extends WorkerEntrypoint<Env, Caller> implements KnowledgeService {
  candidates({ payload }: Envelope<Query>): Promise<Result<Candidates>> {
    return indexOf(this.env).candidates(payload);
  }

  async reindex(): Promise<void> {
    await indexOf(this.env).rebuild(false);
  }

  async recordChange({ payload, request_id, task_id, purpose }: Envelope<ChangeRecord>): Promise<void> {
    // The rebuild comes first: a change that is on record is not retried.
    if (!["create-review-draft", "reject-review-draft"].includes(payload.change.mode)) await this.reindex();
    await pagesOf(this.env).recordChange(payload, this.ctx.props.workload, { request_id, task_id, purpose });
  }

  async changedPage({ payload }: Envelope<string>): Promise<string | undefined> {
    return (await pagesOf(this.env).change(payload))?.change.page_id;
  }

  heads({ payload }: Envelope<string[]>): Promise<PageHead[]> {
    return pagesOf(this.env).heads(payload);
  }

  read({ payload }: Envelope<string[]>): Promise<Page[]> {
    return pagesOf(this.env).read(payload);
  }

  create({ payload }: Envelope<PageContent>): Promise<Page> {
    return pagesOf(this.env).create(payload);
  }

  rewrite({ payload }: Envelope<Rewrite>): Promise<Result<Page>> {
    return pagesOf(this.env).rewrite(payload);
  }
}
