import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import { canonicalJson } from "../json/canonical.ts";
import { AuditRecord } from "./record.ts";

// The DER that comes before the 32 bytes of an Ed25519 key (RFC 8410).
const PRIVATE_PREFIX = "302e020100300506032b657004220420";
const PUBLIC_PREFIX = "302a300506032b6570032100";

/** The events of core's own stream. */
export const SIGNED = "audit.signed";
export const CHAIN_BROKEN = "audit.chain_broken";
export const EPOCH_OPENED = "audit.epoch_opened";

export const HeadsSchema = z.record(z.string(), z.object({ sequence: z.int(), hash: z.string() }));

/** Core's word for all that came before it in the archive. */
export const SignedRecord = AuditRecord.extend({
  event_type: z.literal(SIGNED),
  /** Where every other stream ends, and up to where retention has removed each stream. */
  heads: HeadsSchema,
  pruned: HeadsSchema,
  public_key: z.string(),
  signature: z.string(),
});
export type SignedRecord = z.infer<typeof SignedRecord>;

function privateKeyOf(seed: string): KeyObject {
  return createPrivateKey({ key: Buffer.from(PRIVATE_PREFIX + seed, "hex"), format: "der", type: "pkcs8" });
}

/** Keys are written as 64 hex digits. */
export function publicKeyOf(seed: string): string {
  const der = createPublicKey(privateKeyOf(seed)).export({ format: "der", type: "spki" });
  return der.toString("hex").slice(PUBLIC_PREFIX.length);
}

/** A signature covers the RFC 8785 form of its record, less `signature` and `hash`. */
function signedBytes(fields: object): Buffer {
  return Buffer.from(canonicalJson({ ...fields, signature: undefined, hash: undefined }));
}

export function signatureOf(seed: string, fields: object): string {
  return sign(null, signedBytes(fields), privateKeyOf(seed)).toString("hex");
}

export function hasValidSignature(record: SignedRecord): boolean {
  const der = Buffer.from(PUBLIC_PREFIX + record.public_key, "hex");
  const key = createPublicKey({ key: der, format: "der", type: "spki" });
  return verify(null, signedBytes(record), key, Buffer.from(record.signature, "hex"));
}
