import { jwtVerify, SignJWT } from "jose";
import * as z from "zod";
import { sha256 } from "../crypto/hash.ts";
import { type Credential, deriveKey, type Identity } from "./credentials.ts";

const TYPE = "pantheon-request+jwt";
const LIFETIME_S = 60;
const CLOCK_TOLERANCE_S = 30;

interface Signable {
  method: string;
  path: string;
  body: string | Uint8Array;
}

const Claims = z.object({
  jti: z.string().min(16).max(128),
  iat: z.number(),
  htm: z.string(),
  htu: z.string(),
  body_sha256: z.string(),
});

function audienceOf(workload: string): string {
  return `heimdall-${workload}`;
}

/** The bearer token for one request. */
export function signRequest(credential: Credential, request: Signable, nowMs = Date.now()): Promise<string> {
  const nowS = Math.floor(nowMs / 1000);
  return new SignJWT({ htm: request.method, htu: request.path, body_sha256: sha256(request.body) })
    .setProtectedHeader({ alg: "HS256", typ: TYPE, kid: credential.key_id })
    .setAudience(audienceOf(credential.workload))
    .setJti(crypto.randomUUID())
    .setIssuedAt(nowS)
    .setExpirationTime(nowS + LIFETIME_S)
    .sign(Buffer.from(credential.key));
}

export interface Signature {
  identity: Identity;
  covers(request: Signable): boolean;
}

/** Checks the token alone, so that a stranger's body is never read. */
export async function verifySignature(
  token: string,
  workload: string,
  workloadKey: string,
): Promise<Signature | undefined> {
  try {
    const { payload, protectedHeader } = await jwtVerify(
      token,
      ({ kid }) => Buffer.from(deriveKey(workloadKey, "signing", String(kid))),
      {
        algorithms: ["HS256"],
        typ: TYPE,
        audience: audienceOf(workload),
        requiredClaims: ["exp"],
        maxTokenAge: LIFETIME_S,
        clockTolerance: CLOCK_TOLERANCE_S,
      },
    );
    const claims = Claims.parse(payload);
    // The nonce is remembered for longer than the token can be accepted.
    const nonce = {
      value: claims.jti,
      expiresAtMs: (claims.iat + LIFETIME_S + 2 * CLOCK_TOLERANCE_S) * 1000,
    };
    return {
      identity: { keyId: String(protectedHeader.kid), nonce },
      covers: ({ method, path, body }) =>
        claims.htm === method && claims.htu === path && claims.body_sha256 === sha256(body),
    };
  } catch {
    return undefined;
  }
}

/** A `fetch` that presents the credential, and only to the credential's own address. */
export function authenticatedFetch(
  credential: Credential,
): (url: string | URL, init?: RequestInit) => Promise<Response> {
  return async (url, init = {}) => {
    const target = new URL(url, credential.url);
    if (target.origin !== new URL(credential.url).origin)
      throw new Error("This credential is for another address.");
    const request = { method: init.method ?? "GET", path: target.pathname, body: String(init.body ?? "") };
    const token = credential.kind === "token" ? credential.key : await signRequest(credential, request);
    const headers = new Headers(init.headers);
    headers.set("authorization", `Bearer ${token}`);
    return fetch(target, { ...init, headers, redirect: "manual" });
  };
}
