import { AUDIT_ARCHIVE_MIGRATIONS } from "../../migrations/audit-archive/index.ts";
import { GENESIS } from "../../shared/audit/chain.ts";
import type { History, SearchQuery, Summary, Trace } from "../../shared/audit/history.ts";
import { BROKEN, RESTORING, type Restore, type Shipment } from "../../shared/audit/service.ts";
import { type ArchiveSettings, SIGNING_KEY } from "../../shared/audit/settings.ts";
import { continuation, type Logged } from "../../shared/audit/shipment.ts";
import { CHAIN_BROKEN, EPOCH_OPENED, type SignedRecord } from "../../shared/audit/signature.ts";
import { summaryText } from "../../shared/audit/summary-text.ts";
import type { Notice, OwnerMessagesService } from "../../shared/channels/owner-messages.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { isEnabled, secretOf } from "../../shared/platform/settings.ts";
import { streamOf } from "../../shared/platform/stream.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../shared/platform/time.ts";
import type { JobResult } from "../base/outbox.ts";
import { type ObjectEnv, PantheonObject } from "../base/pantheon-object.ts";
import { Activity } from "./activity.ts";
import { Finder } from "./finder.ts";
import { GrafanaCopy } from "./grafana.ts";
import { Notary } from "./notary.ts";
import { objectKeyOf, SEAL_CHARACTERS, Segments } from "./segments.ts";

const SIGN_AFTER_MS = MINUTE_MS;
const SEAL_AFTER_MS = HOUR_MS;
const PRUNE_EVERY_MS = DAY_MS;
const SCRUB_EVERY_MS = 7 * DAY_MS;
const SEGMENTS_PER_PRUNING = 500;
const SEGMENTS_PER_SCRUB = 30;

const RESTORE_UNDER_WAY = refuse("conflict", RESTORING, "A restore is under way.");

interface ArchiveEnv extends ObjectEnv {
  BUCKET: R2Bucket;
  OWNER?: OwnerMessagesService;
}

/** Every stream's records in the order they arrived, checked for continuity and signed. */
export class AuditArchive extends PantheonObject<ArchiveSettings, ArchiveEnv> {
  readonly #segments: Segments;
  readonly #activity: Activity;
  readonly #finder: Finder;
  readonly #notary: Notary;
  readonly #grafana: GrafanaCopy | undefined;

  constructor(ctx: DurableObjectState, env: ArchiveEnv) {
    super(ctx, env, "archive", AUDIT_ARCHIVE_MIGRATIONS);
    const { settings, sql, memory } = this;
    const segments = new Segments(sql, memory, env.BUCKET);
    this.#segments = segments;
    this.#activity = new Activity(sql);
    this.#finder = new Finder(segments, this.#activity);
    this.#notary = new Notary({
      seed: secretOf(env, SIGNING_KEY),
      ownerPseudonym: settings.owner.pseudonym,
      memory,
      segments,
      store: (logged) => this.#store(logged),
    });
    if (settings.grafana && isEnabled(settings, "audit-export"))
      this.#grafana = new GrafanaCopy(settings.grafana, settings, env, segments, memory);
    this.holdsWork = () => this.#activity.hasCalls;
    this.afterRestore = () => this.#openEpoch();
    this.#schedule();
  }

  append(shipment: Shipment): Result<number> {
    if (this.unfinishedRestore()) return RESTORE_UNDER_WAY;
    const head = this.#segments.heads[shipment.stream] ?? GENESIS;
    const continued = continuation(head, shipment);
    return this.ctx.storage.transactionSync(() => {
      if ("problem" in continued) return this.#refuseBroken(continued.problem);
      if (continued.fresh.length > 0) this.#store(continued.fresh);
      return ok(head.sequence + continued.fresh.length);
    });
  }

  search(query: SearchQuery): Promise<History> {
    return this.#finder.search(query);
  }

  traceOf(id: string): Promise<Trace> {
    return this.#finder.trace(id);
  }

  summary(sinceMs: number): Summary {
    const { start, end, damage } = this.#segments;
    const broken = this.memory.get<{ problem: string; atMs: number }>("broken");
    const problem =
      Object.values(damage)[0] ?? (broken && broken.atMs >= sinceMs ? broken.problem : undefined);
    return {
      ...this.#activity.summary(sinceMs),
      chain: {
        holds: !problem,
        problem,
        records: end - start,
        signed_at: this.#notary.lastSigned?.occurred_at,
      },
      grafana: this.#grafana?.state,
    };
  }

  export(): ReadableStream<Uint8Array> {
    this.#sign();
    return streamOf(this.#between(this.#segments.start, this.#segments.end));
  }

  noteBackup(backupId: string): SignedRecord {
    this.#notary.note({ event_type: "backup.started", status: "success", subject_id: backupId });
    return this.#sign();
  }

  unfinishedRestore(): Restore | null {
    const restore = this.memory.get<Restore>("restore");
    return restore && this.memory.get<string>("restore-finished") !== restore.epoch ? restore : null;
  }

  finishRestore(): void {
    this.memory.set("restore-finished", this.memory.get<Restore>("restore")?.epoch ?? null);
  }

  #sign(): SignedRecord {
    return this.ctx.storage.transactionSync(() => this.#notary.sign());
  }

  #store(logged: Logged[]): void {
    this.#activity.add(logged, this.#segments.end + 1);
    this.#segments.add(logged);
    const nowMs = Date.now();
    this.outbox.add("seal", "", this.#sealDueAtMs());
    this.outbox.add("sign", "", nowMs + SIGN_AFTER_MS);
    if (this.#grafana) this.outbox.add("grafana", "", nowMs + (this.#grafana.state.problem ? MINUTE_MS : 0));
  }

  #refuseBroken(problem: string): Result<number> {
    const { event_id } = this.#notary.note({ event_type: CHAIN_BROKEN, status: "failure", problem });
    this.memory.set("broken", { problem, atMs: Date.now() });
    this.#tellOwner({
      key: event_id,
      text: `The audit chain is broken: ${problem}. Run \`pantheon audit verify\`.`,
    });
    return refuse("conflict", BROKEN, problem);
  }

  #tellOwner(notice: Notice): void {
    if (this.env.OWNER) this.outbox.add("notice", notice.key, Date.now(), notice);
  }

  #openEpoch(): void {
    const { stream, sequence, hash } = this.#notary.lastSigned ?? {};
    const subject_id = this.memory.get<Restore>("restore")?.backupId;
    this.#notary.note({
      event_type: EPOCH_OPENED,
      status: "success",
      subject_id,
      cites: { stream, sequence, hash },
    });
    this.#notary.sign();
  }

  /** Segments are merged meanwhile, so each step looks its place up again. */
  async *#between(start: number, end: number): AsyncGenerator<Uint8Array> {
    for (let position = start; position < end; ) {
      const [segment] = this.#segments.after(position, 1);
      if (!segment || this.#segments.start > position) throw new Error("Retention overtook the export.");
      let text = await this.#segments.text(segment);
      if (segment.first <= position || segment.last > end) {
        const lines = text
          .split("\n")
          .slice(position + 1 - segment.first, Math.min(end, segment.last) + 1 - segment.first);
        text = `${lines.join("\n")}\n`;
      }
      if (text !== "") yield new TextEncoder().encode(text);
      position = segment.last;
    }
  }

  /** A short retention needs short steps, or it would be overshot many times over. */
  #step(usualMs: number): number {
    return Math.min(usualMs, this.settings.retention.records / 4);
  }

  #sealDueAtMs(): number {
    return (
      Date.now() + (this.#segments.unsealedCharacters >= SEAL_CHARACTERS ? 0 : this.#step(SEAL_AFTER_MS))
    );
  }

  #schedule(): void {
    const { outbox, env, settings } = this;
    const nowMs = Date.now();
    outbox.handle("sign", () => void this.#sign());
    outbox.handle("seal", async () => {
      await this.#segments.seal();
      return this.#segments.unsealedCharacters > 0 ? { againAtMs: this.#sealDueAtMs() } : undefined;
    });
    outbox.handle("prune", () => this.ctx.storage.transactionSync(() => this.#prune()));
    outbox.add("prune", "", nowMs + this.#step(PRUNE_EVERY_MS));
    outbox.handle<string[]>(
      "delete",
      async ({ payload }) => void (await env.BUCKET.delete(payload.map(objectKeyOf))),
    );
    outbox.handle("scrub", () => this.#scrub());
    outbox.add("scrub", "", nowMs + SCRUB_EVERY_MS);

    const [grafana, owner, { digestEveryMs }] = [this.#grafana, env.OWNER, settings];
    if (grafana) {
      outbox.handle("grafana", () => grafana.push());
      if (grafana.state.waiting > 0) outbox.add("grafana", "", nowMs);
    }
    if (owner)
      outbox.handle<Notice>("notice", async ({ payload }) => void (await owner.notify(envelope(payload))));
    if (owner && digestEveryMs) {
      outbox.handle("digest", () => this.#digest(digestEveryMs));
      outbox.add("digest", "", nowMs + digestEveryMs);
    }
  }

  #prune(): JobResult {
    const nowMs = Date.now();
    const beforeMs = nowMs - this.settings.retention.records;
    // A backup copies the bucket after the tables, and must find every segment that they name.
    const hashes = this.isBeingCopied() ? [] : this.#segments.prune(beforeMs, SEGMENTS_PER_PRUNING);
    this.#activity.prune(beforeMs, this.#segments.start);
    if (hashes[0]) {
      this.outbox.add("delete", hashes[0], nowMs, hashes);
      this.#notary.sign();
    }
    return { againAtMs: nowMs + (hashes.length === SEGMENTS_PER_PRUNING ? 0 : this.#step(PRUNE_EVERY_MS)) };
  }

  /** Reading a segment checks it against its hash. */
  async #scrub(): Promise<JobResult> {
    const segments = this.#segments.after(this.memory.get<number>("scrubbed") ?? 0, SEGMENTS_PER_SCRUB);
    for (const segment of segments) await this.#segments.text(segment);
    this.memory.set("scrubbed", segments.at(-1)?.last ?? 0);
    if (segments.length > 0) return { againAtMs: Date.now() };
    const [damaged] = Object.entries(this.#segments.damage);
    if (damaged) this.#tellOwner({ key: damaged[0], text: `The audit chain is broken: ${damaged[1]}.` });
    return { againAtMs: Date.now() + SCRUB_EVERY_MS };
  }

  #digest(everyMs: number): JobResult {
    const nowMs = Date.now();
    const sinceMs = this.memory.get<number>("digested") ?? nowMs - everyMs;
    this.#tellOwner({ key: `digest-${nowMs}`, text: summaryText(this.summary(sinceMs)) });
    this.memory.set("digested", nowMs);
    return { againAtMs: nowMs + everyMs };
  }
}
