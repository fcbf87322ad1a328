import { SIGNING_KEY } from "../../shared/audit/settings.ts";
import { hmac } from "../../shared/crypto/hash.ts";
import { listedKeys, publicKeysOf, RETIRED_PSEUDONYM_KEYS } from "../audit/signing-keys.ts";
import type { Keys } from "../deployment/keys.ts";
import { PSEUDONYM_KEY } from "../plan/render.ts";

export const BACKUP_KEY = "PANTHEON_BACKUP_KEY";

/** For each key that the data depends on, something that tells it from any other. A backup holds no key. */
export type KeyPrints = Record<string, string[]>;

/** Oldest first, so the last of each is the one in use. */
export function keyPrintsOf(keys: Keys): KeyPrints {
  const pseudonymKeys = [...listedKeys(keys, RETIRED_PSEUDONYM_KEYS), ...listedKeys(keys, PSEUDONYM_KEY)];
  return {
    [SIGNING_KEY]: publicKeysOf(keys),
    [PSEUDONYM_KEY]: pseudonymKeys.map((key) => hmac(key, "fingerprint")),
  };
}

/** The keys whose value at the time of the backup is neither in use here nor retired. */
export function missingKeys(needed: KeyPrints, keys: Keys): string[] {
  const held = keyPrintsOf(keys);
  return Object.keys(needed).filter((name) => !held[name]?.includes(needed[name]?.at(-1) ?? ""));
}
