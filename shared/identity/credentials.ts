import * as z from "zod";
import { hmac, sameSecret } from "../crypto/hash.ts";
import { refuse } from "../errors/result.ts";

/** The secret from which one workload's credentials derive. Only that workload's Worker holds it. */
export const WORKLOAD_KEY = "PANTHEON_WORKLOAD_KEY";

export const NOT_AUTHENTICATED = refuse(
  "authentication_failed",
  "bad_credential",
  "The credential is missing or not valid here.",
);

/** What `keys issue` prints: one workload's key and URL, and nothing else. */
export const Credential = z.object({
  schema: z.literal("pantheon.credential.v1"),
  workload: z.string(),
  url: z.url(),
  key_id: z.string(),
  kind: z.enum(["signing", "token"]),
  key: z.string(),
});
export type Credential = z.infer<typeof Credential>;

/** What the Ledger keeps of a credential. The key itself is stored nowhere. */
export interface KeyRecord {
  key_id: string;
  workload: string;
  kind: Credential["kind"];
  /** The SHA-256 fingerprint of the client certificate that must come with a token. */
  certificate: string | null;
  created_at: string;
  last_used_at: string | null;
  expires_at: string | null;
  revoked_at: string | null;
}

/** What the transport proved. The Ledger still checks revocation and replay. */
export interface Identity {
  keyId: string;
  certificate?: string;
  nonce?: { value: string; expiresAtMs: number };
}

export function deriveKey(workloadKey: string, kind: Credential["kind"], keyId: string): string {
  const derived = hmac(workloadKey, `${kind}:${keyId}`);
  return kind === "token" ? `${keyId}.${derived}` : derived;
}

/** The id of the key that a token stands for, if this workload issued it. */
export function tokenKeyId(workloadKey: string, token: string): string | undefined {
  const [keyId = ""] = token.split(".", 1);
  return sameSecret(token, deriveKey(workloadKey, "token", keyId)) ? keyId : undefined;
}

export function bearerToken(authorization: string | null | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
}
