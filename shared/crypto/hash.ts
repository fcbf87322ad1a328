import { createHmac, hash, timingSafeEqual } from "node:crypto";
import { canonicalJson } from "../json/canonical.ts";

// Synchronous, so that a hash fits inside a storage transaction.
export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

export function hashJson(value: unknown): string {
  return sha256(canonicalJson(value));
}

export function hmac(key: string, data: string): string {
  return createHmac("sha256", key).update(data).digest("hex");
}

export function sameSecret(given: string, expected: string): boolean {
  const [left, right] = [Buffer.from(given), Buffer.from(expected)];
  return left.length === right.length && timingSafeEqual(left, right);
}
