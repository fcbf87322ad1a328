import { newId } from "../../shared/crypto/ids.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import {
  flawsIn,
  type Generation,
  manifestHash,
  type Phase,
  snapshotOf,
  VERSIONS,
} from "../../shared/knowledge/indexing/generation.ts";
import type { PageSource, Surveyed } from "../../shared/knowledge/page.ts";
import type { SearchBackEnd } from "../../shared/knowledge/search/back-end.ts";
import { timestamp } from "../../shared/platform/time.ts";
import { type ChunkTable, sourceKey } from "./chunk-table.ts";
import type { Finder } from "./finder.ts";
import type { GenerationTable } from "./generation-table.ts";

const MAX_PAGES = 50_000;

const MAX_BYTES_PER_STEP = 1_000_000;
const MAX_ROUNDS = 5;
const MAX_PROBLEMS = 200;

/** A build between two steps. It is saved after each, so a restart repeats at most one. */
export interface Build {
  ticket: number;
  force: boolean;
  generation: Generation;
  phase: Phase;
  cursor?: string;
  done: number;
  total: number;
  /** How often it has listed the pages, because they changed under it. */
  round: number;
  outcome?: "validated" | "unchanged" | "failed";
}

interface Parts {
  storage: DurableObjectStorage;
  source: PageSource;
  backEnd: SearchBackEnd;
  chunks: ChunkTable;
  generations: GenerationTable;
  finder: Finder;
}

type Canonical = Extract<Surveyed, { revision: string }>;

export function newBuild(ticket: number, force: boolean): Build {
  const generation: Generation = {
    schema: "pantheon.index-generation.v1",
    generation_id: newId("gen"),
    created_at: timestamp(Date.now()),
    affine_snapshot: "",
    ...VERSIONS,
    page_count: 0,
    chunk_count: 0,
    manifest_hash: "",
    validation: {
      references_valid: false,
      classifications_valid: false,
      read_back_passed: false,
      representative_queries_passed: false,
    },
    status: "staged",
  };
  return { ticket, force, generation, phase: "listing", done: 0, total: 0, round: 1 };
}

export function failed(build: Build, problems: string[]): Build {
  const named = problems.slice(0, MAX_PROBLEMS);
  if (problems.length > named.length) named.push(`…and ${problems.length - named.length} more`);
  return {
    ...build,
    outcome: "failed",
    generation: { ...build.generation, status: "failed", problems: named },
  };
}

function validated(build: Build, results: Partial<Generation["validation"]>): Build {
  const { generation } = build;
  return { ...build, generation: { ...generation, validation: { ...generation.validation, ...results } } };
}

function entering(build: Build, phase: Phase): Build {
  return { ...build, phase, cursor: undefined, done: 0, total: 0 };
}

/** The steps of a build. A snapshot is consistent once two passes over the pages, around the reading, agree. */
export class Builder {
  readonly #parts: Parts;
  /** What is left of the current phase. It is worked out from the tables when the object wakes. */
  #unread: Canonical[] | undefined;
  #unstored: number[] | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A refusal leaves the build where it was. */
  step(build: Build): Promise<Result<Build>> {
    if (build.phase === "reading") return this.#read(build);
    if (build.phase === "storing") return this.#store(build);
    return build.phase === "validating" ? this.#validate(build) : this.#survey(build);
  }

  forget(): void {
    this.#unread = undefined;
    this.#unstored = undefined;
  }

  #entries(pass: Phase): Surveyed[] {
    const parts = this.#parts.storage.sql.exec<{ entries: string }>(
      "SELECT entries FROM survey WHERE pass = ? ORDER BY part",
      pass,
    );
    const entries = parts.toArray().flatMap((part): Surveyed[] => JSON.parse(part.entries));
    return [...new Map(entries.map((entry) => [entry.page_id, entry])).values()].sort((a, b) =>
      a.page_id < b.page_id ? -1 : 1,
    );
  }

  async #survey(build: Build): Promise<Result<Build>> {
    const { storage, source } = this.#parts;
    const survey = await source.survey(build.cursor);
    if (!survey.ok) return survey;
    const { entries, done, total, next } = survey.value;
    if (!build.cursor) storage.sql.exec("DELETE FROM survey WHERE pass = ?", build.phase);
    storage.sql.exec("INSERT INTO survey VALUES (NULL, ?, ?)", build.phase, JSON.stringify(entries));
    if (next) return ok({ ...build, cursor: next, done, total });
    this.forget();
    return build.phase === "listing" ? this.#listed(build) : ok(this.#confirmed(build));
  }

  async #listed(started: Build): Promise<Result<Build>> {
    const { generations, finder, backEnd } = this.#parts;
    const entries = this.#entries("listing");
    const affine_snapshot = snapshotOf(entries);
    const build = {
      ...started,
      generation: { ...started.generation, affine_snapshot, page_count: entries.length },
    };
    if (entries.length > MAX_PAGES)
      return ok(failed(build, [`There are over ${MAX_PAGES} canonical pages.`]));
    const fields = entries.flatMap((entry) => ("flaw" in entry ? [entry.flaw.field] : []));
    if (fields.length > 0) {
      const results = {
        references_valid: fields.every((field) => field === "classification"),
        classifications_valid: !fields.includes("classification"),
      };
      return ok(failed(validated(build, results), flawsIn(entries)));
    }

    const active = generations.find(generations.pointer.active);
    const isSame = (["affine_snapshot", "normalizer_version", "chunker_version"] as const).every(
      (key) => active?.[key] === build.generation[key],
    );
    if (active && isSame && !build.force) {
      // A back end outside this object may have lost it.
      const missed = backEnd.name === "embedded" ? ok([]) : await finder.missedPages(active.generation_id);
      if (!missed.ok) return missed;
      if (missed.value.length === 0) return ok({ ...build, generation: active, outcome: "unchanged" });
    }
    return ok(entering(build, "reading"));
  }

  async #read(build: Build): Promise<Result<Build>> {
    const { storage, source, chunks } = this.#parts;
    if (!this.#unread) {
      const known = chunks.sources();
      this.#unread = (this.#entries("listing") as Canonical[]).filter(
        (entry) => !known.has(sourceKey(entry)),
      );
    }
    const unread = this.#unread;
    let bytes = 0;
    const batch = unread.slice(0, source.batch).filter((entry, index) => {
      bytes += entry.bytes;
      return index === 0 || bytes <= MAX_BYTES_PER_STEP;
    });
    const pages = await source.read(batch.map(({ page_id }) => page_id));
    if (!pages.ok) return pages;
    // A page that has changed since it was listed is found out by the second pass.
    storage.transactionSync(() => {
      for (const page of pages.value) if (page.metadata.canonical_state === "canonical") chunks.add(page);
    });
    unread.splice(0, batch.length);
    const done = build.done + batch.length;
    return ok(
      unread.length > 0 ? { ...build, done, total: done + unread.length } : entering(build, "confirming"),
    );
  }

  #confirmed(build: Build): Build {
    const { chunks, generations } = this.#parts;
    const entries = this.#entries("confirming");
    const known = chunks.sources();
    const sources = entries.flatMap((entry) => ("revision" in entry && known.get(sourceKey(entry))) || []);
    if (snapshotOf(entries) !== build.generation.affine_snapshot || sources.length < entries.length) {
      if (build.round === MAX_ROUNDS) return failed(build, ["The pages kept changing while they were read."]);
      return { ...entering(build, "listing"), round: build.round + 1 };
    }
    const generation = {
      ...build.generation,
      chunk_count: sources.reduce((sum, { chunk_count }) => sum + chunk_count, 0),
      manifest_hash: manifestHash(sources.map(({ hash }) => hash)),
    };
    generations.save(
      generation,
      sources.map(({ id }) => id),
    );
    return entering(validated({ ...build, generation }, { classifications_valid: true }), "storing");
  }

  async #store(build: Build): Promise<Result<Build>> {
    const { backEnd, chunks, generations } = this.#parts;
    const { generation_id } = build.generation;
    const place = backEnd.sharesChunks ? backEnd.name : generation_id;
    this.#unstored ??= chunks.notStoredAt(place, [...generations.members(generation_id)]);
    const unstored = this.#unstored;
    const batch = unstored.slice(0, backEnd.batch);
    const added = batch.length > 0 ? await backEnd.add(generation_id, chunks.byId(batch)) : ok(null);
    if (!added.ok) return added;
    chunks.markStored(place, batch);
    unstored.splice(0, batch.length);
    const done = build.done + batch.length;
    if (unstored.length > 0) return ok({ ...build, done, total: done + unstored.length });
    return ok(entering(validated(build, { read_back_passed: true }), "validating"));
  }

  async #validate(stored: Build): Promise<Result<Build>> {
    const { chunks, generations, finder } = this.#parts;
    const { generation_id, chunk_count } = stored.generation;
    const missed = await finder.missedPages(generation_id);
    if (!missed.ok) return missed;
    const references_valid = chunks.countOf([...generations.members(generation_id)]) === chunk_count;
    const build = validated(stored, {
      references_valid,
      representative_queries_passed: missed.value.length === 0,
    });
    const problems = missed.value.map((pageId) => `A search for the text of page ${pageId} did not find it.`);
    if (!references_valid)
      problems.push("The index has lost chunks. Run `pantheon index delete`, and build it again.");
    return ok(problems.length > 0 ? failed(build, problems) : { ...build, outcome: "validated" });
  }
}
