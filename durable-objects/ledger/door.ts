import type { KeyRequest } from "../../shared/calls/service.ts";
import { newId } from "../../shared/crypto/ids.ts";
import { ok, type Refusal, type Result, refuse } from "../../shared/errors/result.ts";
import { type Identity, type KeyRecord, NOT_AUTHENTICATED } from "../../shared/identity/credentials.ts";
import { MINUTE_MS, SECOND_MS, timestamp } from "../../shared/platform/time.ts";
import { spend } from "../../shared/policy/rate.ts";
import { Cached } from "../base/cached.ts";
import type { Books } from "./books.ts";

/** A key's last use is kept to the minute, which spares most calls a write. */
const LAST_USE_STEP_MS = MINUTE_MS;

/** The rate limit is saved in steps too. A crash forgives at most this much of it. */
const RATE_STEP_MS = SECOND_MS;

const RATE_LIMITED = refuse(
  "rate_limited",
  "rate_limit",
  "Too many calls. Nothing ran. Wait, then try again.",
);
const KEY_REVOKED = refuse("authentication_failed", "key_revoked", "The key that asked for it was revoked.");

type KeyRow = {
  key_id: string;
  kind: KeyRecord["kind"];
  certificate: string | null;
  created_at: number;
  last_used_at: number | null;
  expires_at: number | null;
  revoked_at: number | null;
};

/** Who may come in: issued keys, spent nonces and the rate limit. */
export class Door {
  readonly #sql: SqlStorage;
  readonly #books: Books;
  readonly #unrevoked = new Cached(() => {
    const rows = this.#sql.exec<KeyRow>("SELECT * FROM keys WHERE revoked_at IS NULL").toArray();
    return new Map(rows.map((row) => [row.key_id, row]));
  });
  /** When the rate limit's bucket will be empty: as it stands, and as last saved. */
  #emptyAtMs: number;
  #savedEmptyAtMs: number;

  constructor(sql: SqlStorage, books: Books) {
    this.#sql = sql;
    this.#books = books;
    this.#savedEmptyAtMs = books.memory.get<number>("rate") ?? 0;
    this.#emptyAtMs = this.#savedEmptyAtMs;
  }

  /** Whether `enter` would let a call in now. It changes nothing. */
  isOpenTo(identity: Identity): boolean {
    const nowMs = Date.now();
    return this.#liveKey(identity, nowMs).ok && this.#afterOneMore(nowMs) !== null;
  }

  /** Spends the nonce and, for a call, one unit of the rate limit. Refusals here are counted, not logged. */
  enter(identity: Identity, isCall: boolean): Result {
    const nowMs = Date.now();
    const key = this.#liveKey(identity, nowMs);
    if (!key.ok) return this.#turnAway(key);
    if (identity.nonce && !this.#spendNonce(identity.nonce, nowMs)) {
      return this.#turnAway({ ...NOT_AUTHENTICATED, reason: "replayed" });
    }
    if (nowMs - (key.value.last_used_at ?? 0) >= LAST_USE_STEP_MS) {
      this.#changeKeys("UPDATE keys SET last_used_at = ? WHERE key_id = ?", nowMs, identity.keyId);
      this.#sql.exec("DELETE FROM nonces WHERE expires_at < ?", nowMs);
    }
    if (!isCall) return ok(null);

    const emptyAtMs = this.#afterOneMore(nowMs);
    if (emptyAtMs === null) return this.#turnAway(RATE_LIMITED);
    this.#emptyAtMs = emptyAtMs;
    if (emptyAtMs - Math.max(this.#savedEmptyAtMs, nowMs) >= RATE_STEP_MS) {
      this.#books.memory.set("rate", emptyAtMs);
      this.#savedEmptyAtMs = emptyAtMs;
    }
    return ok(null);
  }

  countStrangers(count: number): void {
    this.#turnAway(NOT_AUTHENTICATED, count);
  }

  issue({ kind, certificate, lifetimeMs, replaces }: KeyRequest): string {
    const nowMs = Date.now();
    const keyId = newId("key");
    const insert =
      "INSERT INTO keys (key_id, kind, certificate, created_at, expires_at) VALUES (?, ?, ?, ?, ?)";
    this.#changeKeys(insert, keyId, kind, certificate ?? null, nowMs, lifetimeMs ? nowMs + lifetimeMs : null);
    this.#note("key.issued", keyId);
    if (replaces) {
      const shorten = "UPDATE keys SET expires_at = min(coalesce(expires_at, ?1), ?1) WHERE key_id = ?2";
      this.#changeKeys(shorten, nowMs + replaces.overlapMs, replaces.key_id);
      this.#note("key.rotated", replaces.key_id);
    }
    return keyId;
  }

  /** What a revoked key asked for is no longer wanted either. */
  revoke(keyId: string): boolean {
    const revoke = "UPDATE keys SET revoked_at = coalesce(revoked_at, ?) WHERE key_id = ?";
    if (!this.#changeKeys(revoke, Date.now(), keyId)) return false;
    this.#note("key.revoked", keyId);
    this.#books.cancelWhere((call) => call.keyId === keyId, KEY_REVOKED);
    return true;
  }

  keys(): KeyRecord[] {
    const time = (ms: number | null): string | null => (ms === null ? null : timestamp(ms));
    return this.#sql
      .exec<KeyRow>("SELECT * FROM keys ORDER BY created_at")
      .toArray()
      .map((row) => ({
        ...row,
        workload: this.#books.settings.workload,
        created_at: timestamp(row.created_at),
        last_used_at: time(row.last_used_at),
        expires_at: time(row.expires_at),
        revoked_at: time(row.revoked_at),
      }));
  }

  /** Says whether any row changed. */
  #changeKeys(statement: string, ...values: SqlStorageValue[]): boolean {
    this.#unrevoked.forget();
    return this.#sql.exec(statement, ...values).rowsWritten > 0;
  }

  #liveKey({ keyId, certificate }: Identity, nowMs: number): Result<KeyRow> {
    const key = this.#unrevoked.value.get(keyId);
    if (!key) return { ...NOT_AUTHENTICATED, reason: "key_revoked" };
    if (key.expires_at !== null && nowMs >= key.expires_at)
      return { ...NOT_AUTHENTICATED, reason: "key_expired" };
    const mayGoAlone =
      key.kind === "signing" || (key.certificate === null && this.#books.settings.environment === "local");
    return mayGoAlone || key.certificate === certificate
      ? ok(key)
      : { ...NOT_AUTHENTICATED, reason: "wrong_certificate" };
  }

  #spendNonce({ value, expiresAtMs }: NonNullable<Identity["nonce"]>, nowMs: number): boolean {
    // A body that trickles in could outlast the memory of its nonce.
    if (nowMs >= expiresAtMs) return false;
    return (
      this.#sql.exec("INSERT OR IGNORE INTO nonces VALUES (?, ?)", Math.floor(expiresAtMs), value)
        .rowsWritten > 0
    );
  }

  #afterOneMore(nowMs: number): number | null {
    return spend(this.#books.settings.rateLimit, this.#emptyAtMs, nowMs);
  }

  #turnAway(refusal: Refusal, count = 1): Refusal {
    const event_type = refusal.code === "rate_limited" ? "tool.rate_limited" : "authentication.failed";
    const workload_id = this.#books.settings.workload;
    this.#books.audit.tally({ event_type, status: "refused", workload_id, reason: refusal.reason }, count);
    return refusal;
  }

  #note(event_type: string, key_id: string): void {
    this.#books.audit.append({
      event_type,
      status: "success",
      workload_id: this.#books.settings.workload,
      key_id,
    });
  }
}
