import { INDEX_MIGRATIONS } from "../../migrations/index/index.ts";
import type { Probe } from "../../shared/calls/service.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { INTERNAL_ERROR, ok, type Result, refuse } from "../../shared/errors/result.ts";
import { AffineReader } from "../../shared/knowledge/affine/reader.ts";
import { type Generation, type IndexStatus, VERSIONS } from "../../shared/knowledge/indexing/generation.ts";
import type { Page, PageSource } from "../../shared/knowledge/page.ts";
import type { Query, SearchBackEnd } from "../../shared/knowledge/search/back-end.ts";
import { excerptOf } from "../../shared/knowledge/search/excerpt.ts";
import { MEM0_COMPONENT, Mem0 } from "../../shared/knowledge/search/mem0.ts";
import { queryTerms } from "../../shared/knowledge/search/terms.ts";
import type { Candidates } from "../../shared/knowledge/service.ts";
import type { MimirSettings } from "../../shared/knowledge/settings.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { MINUTE_MS, within } from "../../shared/platform/time.ts";
import type { Job, JobResult } from "../base/outbox.ts";
import { PantheonObject } from "../base/pantheon-object.ts";
import { type Build, Builder, failed, newBuild } from "./builder.ts";
import { ChunkTable } from "./chunk-table.ts";
import { embeddedSource, type IndexEnv } from "./embedded-source.ts";
import { Finder } from "./finder.ts";
import { Fts } from "./fts.ts";
import { GenerationTable } from "./generation-table.ts";

/** An upstream that is down from the start is reported at once. One that fails midway gets about four minutes. */
const RETRIES = { atFirst: 1, midway: 8 };
const AFTER_OUTAGE_MS = 5 * MINUTE_MS;

const DISABLED = refuse(
  "policy_denied",
  "capability_disabled",
  "The index capability is not enabled. See `pantheon status`.",
);
const NO_INDEX = refuse(
  "connector_unavailable",
  "no_index",
  "The notes are not indexed. The owner can run `pantheon index` to see why.",
);
const BUILDING = refuse("conflict", "building", "A build is running. Try again when it has ended.");
const NO_PREVIOUS = refuse(
  "conflict",
  "no_previous_generation",
  "There is no previous generation to restore.",
);

/** What has been asked for since the last build began. */
interface Wanted {
  ticket: number;
  force: boolean;
}

/** Index generations: building, promoting, searching and retiring them. */
export class Index extends PantheonObject<MimirSettings, IndexEnv> {
  readonly #source: PageSource;
  readonly #backEnd: SearchBackEnd;
  readonly #fts = new Fts(this.sql, (generation) => this.#generations.members(generation));
  readonly #chunks = new ChunkTable(this.sql);
  readonly #generations: GenerationTable;
  readonly #finder: Finder;
  readonly #builder: Builder;
  #idle = Promise.withResolvers<void>();

  constructor(ctx: DurableObjectState, env: IndexEnv) {
    super(ctx, env, "index", INDEX_MIGRATIONS);
    const { affine, mem0, namespace, owner, reindexEveryMs } = this.settings;
    const source = affine ? new AffineReader(affine, env, this.memory) : embeddedSource(env);
    const backEnd = mem0 ? new Mem0(mem0, env, namespace ?? owner.pseudonym) : this.#fts;
    const generations = new GenerationTable(this.sql, this.memory, backEnd.name);
    const finder = new Finder(backEnd, this.#chunks, generations);
    this.#source = source;
    this.#backEnd = backEnd;
    this.#generations = generations;
    this.#finder = finder;
    this.#builder = new Builder({
      storage: ctx.storage,
      source,
      backEnd,
      chunks: this.#chunks,
      generations,
      finder,
    });
    this.afterRestore = () => {
      this.#fts.rebuild();
      this.#generations.forget();
      this.#builder.forget();
      this.#want(false);
    };
    if (!isEnabled(this.settings, "index")) return;

    // A build cannot go on under other back ends or another chunker than it began with.
    const build = this.#build();
    const basis = JSON.stringify([affine?.workspace, backEnd.name, VERSIONS]);
    if (this.memory.get("basis") !== basis) {
      this.memory.set("basis", basis);
      if (build) this.#finish(failed(build, ["The configuration changed during the build."]));
    }
    this.outbox.handle("build", (job) => this.#step(job));
    this.outbox.handle("retire", () => this.#retire());
    this.outbox.handle("reindex", () => {
      this.#want(false);
      return reindexEveryMs > 0 ? { againAtMs: Date.now() + reindexEveryMs } : undefined;
    });
    if (reindexEveryMs > 0) this.outbox.add("reindex", "", Date.now() + reindexEveryMs);
  }

  async candidates(query: Query): Promise<Result<Candidates>> {
    const generation = this.#generations.pointer.active;
    if (!generation) return NO_INDEX;
    const found = await this.#finder.find(generation, query);
    if (!found.ok) return found;
    const terms = queryTerms(query.text);
    const hits = found.value.map(
      ({ page_id, revision, chunk_id, content_hash, classification, score, text }) => ({
        affine_page_id: page_id,
        affine_revision: revision,
        chunk_id,
        content_hash,
        classification,
        score,
        excerpt: excerptOf(text, terms),
      }),
    );
    return ok({ generation, hits });
  }

  /** Reads as the indexer, which alone holds that identity's session. */
  readPages(pageIds: string[]): Promise<Result<Page[]>> {
    return this.#source.read(pageIds);
  }

  rebuild(force: boolean): Result<number> {
    return isEnabled(this.settings, "index") ? ok(this.#want(force)) : DISABLED;
  }

  async status(waitMs: number): Promise<IndexStatus> {
    if (this.#isBusy() && waitMs > 0) await within(waitMs, this.#idle.promise);
    const { phase = "listing", done = 0, total = 0 } = this.#build() ?? {};
    const generations = this.#generations.all();
    const last = this.memory.get<IndexStatus["last"]>("last");
    return { building: this.#isBusy() ? { phase, done, total } : undefined, last, generations };
  }

  rollBack(): Result<Generation> {
    const { active, previous } = this.#generations.pointer;
    if (this.#isBusy()) return BUILDING;
    if (!previous) return NO_PREVIOUS;
    return this.ctx.storage.transactionSync(() => {
      this.#generations.point({ active: previous, previous: active });
      this.audit.append({ event_type: "index.restored", status: "active", subject_id: previous });
      return ok(this.#generations.find(previous) as Generation);
    });
  }

  delete(): Result {
    if (this.#isBusy()) return BUILDING;
    return this.ctx.storage.transactionSync(() => {
      this.#generations.point({});
      this.#sweep();
      this.audit.append({ event_type: "index.deleted", status: "retired" });
      return ok(null);
    });
  }

  async probe(): Promise<Probe[]> {
    const probes: Probe[] = [];
    if (this.#source instanceof AffineReader) probes.push(await this.#source.probe("indexer/affine"));
    if (this.#backEnd instanceof Mem0)
      probes.push({ name: "mem0", component: MEM0_COMPONENT, result: await this.#backEnd.ping() });
    return probes;
  }

  #build(): Build | undefined {
    return this.memory.get<Build | null>("build") ?? undefined;
  }

  #isBusy(): boolean {
    return isEnabled(this.settings, "index") && Boolean(this.#build() ?? this.memory.get("wanted"));
  }

  #want(force: boolean): number {
    const ticket = (this.memory.get<number>("tickets") ?? 0) + 1;
    this.memory.set("tickets", ticket);
    this.memory.set("wanted", {
      ticket,
      force: force || this.memory.get<Wanted | null>("wanted")?.force === true,
    });
    this.outbox.add("build", "", Date.now());
    return ticket;
  }

  async #step({ attempts }: Job): Promise<JobResult> {
    let build = this.#build();
    if (!build) {
      const wanted = this.memory.get<Wanted | null>("wanted");
      if (!wanted) return undefined;
      build = newBuild(wanted.ticket, wanted.force);
      this.memory.set("build", build);
      this.memory.set("wanted", null);
    }
    const stepped = await this.#builder.step(build).catch((error) => {
      logFailure("A step of an index build", error);
      return INTERNAL_ERROR;
    });
    if (!stepped.ok && ["connector_unavailable", "internal_error"].includes(stepped.code)) {
      if (attempts < (build.done > 0 ? RETRIES.midway : RETRIES.atFirst)) return "retry";
      this.outbox.add("reindex", "", Date.now() + AFTER_OUTAGE_MS);
    }
    const next = stepped.ok ? stepped.value : failed(build, [stepped.message]);
    if (next.outcome) this.#finish(next);
    else this.memory.set("build", next);
    return { againAtMs: Date.now() };
  }

  /** Promotion is the one pointer change in here. */
  #finish({ ticket, outcome, generation }: Build): void {
    const { generation_id, manifest_hash, chunk_count } = generation;
    this.ctx.storage.transactionSync(() => {
      if (outcome !== "unchanged") {
        this.#generations.save(generation);
        if (outcome === "validated")
          this.#generations.point({ active: generation_id, previous: this.#generations.pointer.active });
        this.#sweep();
        const status = outcome === "validated" ? "active" : "failed";
        this.audit.append({
          event_type: "index.built",
          status,
          subject_id: generation_id,
          result_hash: manifest_hash,
          count: chunk_count,
        });
      }
      const last = {
        ticket,
        unchanged: outcome === "unchanged",
        generation: this.#generations.find(generation_id),
      };
      this.memory.set("last", last);
      this.memory.set("build", null);
      this.sql.exec("DELETE FROM survey");
    });
    if (this.#isBusy()) return;
    this.#idle.resolve();
    this.#idle = Promise.withResolvers();
  }

  /** The retention policy: the active generation and the one before it are kept, and nothing else. */
  #sweep(): void {
    const kept = Object.values(this.#generations.pointer).flatMap((id) =>
      id ? [...this.#generations.members(id)] : [],
    );
    this.#fts.drop(this.#chunks.keepOnly(kept));
    this.#generations.trimHistory();
    this.outbox.add("retire", "", Date.now());
  }

  async #retire(): Promise<JobResult> {
    const next = this.#generations.nextToRemove();
    if (!next) return undefined;
    const more = next.isHeld ? await this.#backEnd.remove(next.generationId) : ok(false);
    if (!more.ok) return "retry";
    if (!more.value) this.#generations.markRemoved(next.generationId);
    return { againAtMs: Date.now() };
  }
}
