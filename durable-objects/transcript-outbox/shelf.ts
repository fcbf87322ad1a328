import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { DAY_MS } from "../../shared/platform/time.ts";
import {
  type ChainHead,
  EMPTY_CHAIN,
  type ManifestObject,
  nextManifest,
  type TranscriptManifest,
} from "../../shared/transcripts/chain.ts";
import type { JobResult } from "../base/outbox.ts";
import type { Parts } from "./parts.ts";

const OBJECTS_PER_PRUNE = 500;
/** An object that has not been published this long after its upload was left behind by a crash. */
const ORPHAN_AGE_MS = DAY_MS;

function keyOf(hash: string): string {
  return `windows/${hash}`;
}

/** The manifests in SQL, and the windows that they name in the bucket. */
export class Shelf {
  readonly #parts: Parts;
  readonly #sql: SqlStorage;
  #deleting: Promise<unknown> = Promise.resolve();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#sql = parts.storage.sql;
  }

  head(): ChainHead {
    return this.#manifest("ORDER BY sequence DESC LIMIT 1") ?? EMPTY_CHAIN;
  }

  at(sequence: number): TranscriptManifest | undefined {
    return this.#manifest("WHERE sequence = ?", sequence);
  }

  /** Puts a window's bytes in the bucket. Nobody can read them before `publish`. */
  async stage(hash: string, text: string): Promise<void> {
    // An orphan that is being deleted may be these very bytes.
    await this.#deleting;
    this.#sql.exec(
      "INSERT INTO objects (hash, staged_at) VALUES (?, ?) ON CONFLICT DO UPDATE SET staged_at = excluded.staged_at",
      hash,
      Date.now(),
    );
    await this.#parts.env.BUCKET.put(keyOf(hash), text, { onlyIf: { etagDoesNotMatch: "*" }, sha256: hash });
  }

  /** Call it in the transaction that moves the conversation's cursor: that is what makes it happen once. */
  publish(object: ManifestObject): void {
    const manifest = nextManifest(this.head(), [object]);
    this.#sql.exec("INSERT INTO manifests VALUES (?, ?)", manifest.sequence, JSON.stringify(manifest));
    this.#sql.exec("UPDATE objects SET sequence = ? WHERE hash = ?", manifest.sequence, object.object_hash);
    this.#parts.audit.append({
      event_type: "transcript.published",
      status: "succeeded",
      subject_id: manifest.manifest_hash,
      result_hash: object.object_hash,
    });
  }

  async read(hash: string): Promise<Result<string>> {
    const [row] = this.#sql.exec("SELECT 1 FROM objects WHERE hash = ? AND sequence IS NOT NULL", hash);
    if (!row) return refuse("validation_failed", "unknown_object", "No stored window has that hash.");
    const object = await this.#parts.env.BUCKET.get(keyOf(hash));
    if (!object) return refuse("internal_error", "object_missing", "The window is missing from the bucket.");
    return ok(await object.text());
  }

  /** Retention counts from here, so what is uncommitted is never pruned. */
  markCommitted(sequence: number, nowMs: number): void {
    this.#sql.exec("UPDATE objects SET committed_at = ? WHERE sequence = ?", nowMs, sequence);
    this.#parts.outbox.add("prune", "", nowMs + this.#parts.settings.retention.transcripts);
  }

  /** Deletes windows, and keeps their manifests: those hold no text, and are the chain. */
  async prune(): Promise<JobResult> {
    const { env, settings, audit } = this.#parts;
    const nowMs = Date.now();
    const hashes = this.#sql
      .exec<{ hash: string }>(
        `SELECT hash FROM objects WHERE committed_at <= ? OR (sequence IS NULL AND staged_at <= ?) LIMIT ${OBJECTS_PER_PRUNE}`,
        nowMs - settings.retention.transcripts,
        nowMs - ORPHAN_AGE_MS,
      )
      .toArray()
      .map(({ hash }) => hash);
    if (hashes.length === 0) return { againAtMs: nowMs + Math.min(DAY_MS, settings.retention.transcripts) };

    const deleted = env.BUCKET.delete(hashes.map(keyOf)).then(() => {
      this.#sql.exec(
        "DELETE FROM objects WHERE hash IN (SELECT value FROM json_each(?))",
        JSON.stringify(hashes),
      );
      audit.append({ event_type: "transcript.pruned", status: "succeeded", count: hashes.length });
    });
    this.#deleting = deleted.catch(() => {});
    await deleted;
    return { againAtMs: Date.now() };
  }

  #manifest(clause: string, ...values: SqlStorageValue[]): TranscriptManifest | undefined {
    const [row] = this.#sql.exec<{ manifest: string }>(`SELECT manifest FROM manifests ${clause}`, ...values);
    return row && JSON.parse(row.manifest);
  }
}
