import { createRemoteJWKSet, jwtVerify } from "jose";

export interface AccessApplication {
  team: string;
  aud: string;
}

const keySets = new Map<string, ReturnType<typeof createRemoteJWKSet>>();

/** Who Cloudflare Access let in. A service token passes Access, but has no email. */
export async function verifyAccess(
  jwt: string | undefined,
  { team, aud }: AccessApplication,
): Promise<{ email?: string } | undefined> {
  const issuer = `https://${team}.cloudflareaccess.com`;
  const keys = keySets.get(issuer) ?? createRemoteJWKSet(new URL("/cdn-cgi/access/certs", issuer));
  keySets.set(issuer, keys);
  try {
    const options = { issuer, audience: aud, algorithms: ["RS256"], requiredClaims: ["exp"] };
    const { payload } = await jwtVerify(jwt ?? "", keys, options);
    const isPerson = Boolean(payload.sub) && payload.common_name === undefined;
    return { email: isPerson && typeof payload.email === "string" ? payload.email.toLowerCase() : undefined };
  } catch {
    return undefined;
  }
}
