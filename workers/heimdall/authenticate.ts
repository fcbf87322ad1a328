import { MAX_REQUEST_BYTES, REQUEST_TOO_LARGE } from "../../shared/calls/request.ts";
import type { HeimdallSettings } from "../../shared/calls/settings.ts";
import { ok, type Result } from "../../shared/errors/result.ts";
import {
  bearerToken,
  type Identity,
  NOT_AUTHENTICATED,
  tokenKeyId,
  WORKLOAD_KEY,
} from "../../shared/identity/credentials.ts";
import { type Signature, verifySignature } from "../../shared/identity/signed-request.ts";
import { readBounded } from "../../shared/platform/bounded-body.ts";
import { builtSettings, secretOf } from "../../shared/platform/settings.ts";
import type { Env } from "./env.ts";

const MAX_DISCARDED_BYTES = 8 * MAX_REQUEST_BYTES;

export interface Authenticated {
  identity: Identity;
  body: Buffer;
}

/** The certificate that the client proved it holds, as Cloudflare's edge reports it. */
function certificateOf(request: Request): string | undefined {
  const tls = (request.cf as IncomingRequestCfProperties | undefined)?.tlsClientAuth;
  return tls?.certPresented === "1" && tls.certRevoked !== "1"
    ? tls.certFingerprintSHA256.toLowerCase()
    : undefined;
}

async function credentialOf(request: Request, env: Env, signedOnly: boolean): Promise<Signature | undefined> {
  const workloadKey = secretOf(env, WORKLOAD_KEY);
  const token = bearerToken(request.headers.get("authorization"));
  if (!workloadKey || !token) return undefined;
  if (!token.startsWith("key_"))
    return verifySignature(token, builtSettings<HeimdallSettings>().workload, workloadKey);

  const keyId = signedOnly ? undefined : tokenKeyId(workloadKey, token);
  return keyId ? { identity: { keyId, certificate: certificateOf(request) }, covers: () => true } : undefined;
}

/** Identity comes from the transport alone, and is settled before a byte of the body is read. */
export async function authenticate(
  request: Request,
  env: Env,
  path: string,
  signedOnly: boolean,
): Promise<Result<Authenticated>> {
  const credential = await credentialOf(request, env, signedOnly);
  if (!credential) return NOT_AUTHENTICATED;
  const body = await readBounded(request, MAX_REQUEST_BYTES);
  if (!body) {
    // A client that is cut off while it sends sees a broken pipe, and never the refusal.
    const declared = Number(request.headers.get("content-length") ?? Infinity);
    if (declared <= MAX_DISCARDED_BYTES) await request.body?.pipeTo(new WritableStream());
    return REQUEST_TOO_LARGE;
  }
  return credential.covers({ method: request.method, path, body })
    ? ok({ identity: credential.identity, body })
    : NOT_AUTHENTICATED;
}
