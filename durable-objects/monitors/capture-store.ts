import { sha256 } from "../../shared/crypto/hash.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import type { Capture, Content } from "../../shared/monitors/capture.ts";
import { fail } from "../../shared/monitors/failure.ts";
import type { Parts } from "./parts.ts";

const DAMAGED = fail(
  "storage",
  "capture_damaged",
  "The stored capture is missing, or does not match its hash.",
  "internal_error",
);

export type StoredCapture = Capture & { sequence: number };

/** The id derives from the hashes of both objects, so a key never stands for two contents. */
function keyOf({ capture_id }: Capture, part: "raw" | "text"): string {
  return `captures/${capture_id}/${part}`;
}

/** Captures: their rows in SQL, and their bytes in the bucket. */
export class CaptureStore {
  readonly #sql: SqlStorage;
  readonly #bucket: R2Bucket;

  constructor({ sql, env }: Parts) {
    this.#sql = sql;
    this.#bucket = env.BUCKET;
  }

  find(captureId: string | null): StoredCapture | undefined {
    return this.#where("capture_id = ?", captureId)[0];
  }

  madeBy(idempotencyKey: string): StoredCapture | undefined {
    return this.#where("sequence = (SELECT sequence FROM runs WHERE idempotency_key = ?)", idempotencyKey)[0];
  }

  latest(monitorId: string, count: number): StoredCapture[] {
    return this.#where("monitor_id = ? ORDER BY sequence DESC LIMIT ?", monitorId, count);
  }

  baseline(monitorId: string): StoredCapture | undefined {
    return this.latest(monitorId, 1)[0];
  }

  isEmpty(): boolean {
    return this.#where("TRUE LIMIT 1").length === 0;
  }

  /** The raw bytes go last, so that their presence shows the capture to be whole. */
  async putContent(capture: Capture, { bytes, text }: Content): Promise<void> {
    const onlyIf = { etagDoesNotMatch: "*" };
    await this.#bucket.put(keyOf(capture, "text"), text, { onlyIf, sha256: capture.content_hash });
    await this.#bucket.put(keyOf(capture, "raw"), bytes, { onlyIf, sha256: capture.raw_hash });
  }

  async hasContent(capture: Capture): Promise<boolean> {
    return (await this.#bucket.head(keyOf(capture, "raw"))) !== null;
  }

  async content(capture: Capture, part: "raw" | "text"): Promise<Result<Uint8Array>> {
    const bytes = await (await this.#bucket.get(keyOf(capture, part)))?.bytes();
    const expected = part === "raw" ? capture.raw_hash : capture.content_hash;
    return bytes && sha256(bytes) === expected ? ok(bytes) : DAMAGED;
  }

  deleteContent(captures: Capture[]): Promise<void> {
    return this.#bucket.delete(
      captures.flatMap((capture) => [keyOf(capture, "raw"), keyOf(capture, "text")]),
    );
  }

  /** Gives its place in the order of events. */
  insert(capture: Capture, idempotencyKeys: string[]): number {
    const columns = Object.keys(capture);
    const { sequence } = this.#sql
      .exec<{ sequence: number }>(
        `INSERT INTO captures (${columns}) VALUES (${columns.map(() => "?")}) RETURNING sequence`,
        ...Object.values(capture),
      )
      .one();
    for (const key of idempotencyKeys)
      this.#sql.exec("INSERT OR IGNORE INTO runs VALUES (?, ?)", key, sequence);
    return sequence;
  }

  deleteRows({ sequence }: StoredCapture): void {
    for (const table of ["captures", "deliveries", "runs"])
      this.#sql.exec(`DELETE FROM ${table} WHERE sequence = ?`, sequence);
  }

  #where(clause: string, ...values: unknown[]): StoredCapture[] {
    return this.#sql.exec<StoredCapture>(`SELECT * FROM captures WHERE ${clause}`, ...values).toArray();
  }
}
