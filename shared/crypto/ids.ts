import { randomBytes } from "node:crypto";

/** An opaque id. It starts with the time, so that an index on it grows at one end. */
export function newId(prefix: string): string {
  const random = crypto.randomUUID();
  return `${prefix}_${Date.now().toString(36)}${random.slice(0, 8)}${random.slice(24)}`;
}

export function newSecret(): string {
  return randomBytes(32).toString("hex");
}
