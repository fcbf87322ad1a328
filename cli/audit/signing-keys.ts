import { SIGNING_KEY } from "../../shared/audit/settings.ts";
import { publicKeyOf } from "../../shared/audit/signature.ts";
import { CliError } from "../command.ts";
import type { Keys } from "../deployment/keys.ts";

/** Comma-separated, oldest first. Of a signing key only the public half is kept. */
export const RETIRED_SIGNING_KEYS = "PANTHEON_RETIRED_AUDIT_PUBLIC_KEYS";
export const RETIRED_PSEUDONYM_KEYS = "PANTHEON_RETIRED_PSEUDONYM_KEYS";

export function listedKeys(keys: Keys, name: string): string[] {
  return keys.peek(name)?.split(",").filter(Boolean) ?? [];
}

/** The public keys that have signed for this environment, oldest first. */
export function publicKeysOf(keys: Keys): string[] {
  const seed = keys.peek(SIGNING_KEY);
  if (seed !== undefined && !/^[0-9a-f]{64}$/i.test(seed))
    throw new CliError(`${SIGNING_KEY} in ${keys.path} must be 64 hex digits.`);
  return [...new Set([...listedKeys(keys, RETIRED_SIGNING_KEYS), ...(seed ? [publicKeyOf(seed)] : [])])];
}
