import * as z from "zod";
import { ok, type Result, refuse } from "../../errors/result.ts";
import type { Bindings } from "../../platform/settings.ts";
import { type Authorize, reach, type Upstream } from "../../platform/upstream.ts";
import { JsonApi, UpstreamFailure } from "../json-api.ts";
import type { RegistrySettings } from "../settings.ts";
import { parseImage } from "./image.ts";

const NAME = "The registry";

/** Without the index types, a registry answers 404, or gives the digest of one platform's image. */
const ACCEPT = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");

const Token = z.object({ token: z.string().optional(), access_token: z.string().optional() });

const FOREIGN_REALM = refuse(
  "policy_denied",
  "token_realm",
  "The registry asks for a token from a host that the manifest does not name under `token_url`.",
);

/** The parameters of a `Bearer` challenge. A quoted value may hold commas. */
export function bearerChallenge(header: string): Record<string, string> | undefined {
  if (!/^\s*bearer\s/i.test(header)) return undefined;
  const parameters = header.matchAll(/\b(\w{1,20})=(?:"([^"]*)"|([^\s,]*))/g);
  return Object.fromEntries(
    [...parameters].map(([, key = "", quoted, bare = ""]) => [key.toLowerCase(), quoted ?? bare]),
  );
}

function asBasic(username = ""): Authorize {
  return (password) => ({
    authorization: `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`,
  });
}

async function tokenFor(
  { upstream, username, tokenOrigin }: RegistrySettings,
  env: Bindings,
  { realm = "", service }: Record<string, string>,
  repository: string,
): Promise<Result<string>> {
  const url = URL.parse(realm);
  const isOwn = url?.origin === new URL(upstream.url).origin;
  if (!url || (!isOwn && url.origin !== tokenOrigin)) return FOREIGN_REALM;
  if (service) url.searchParams.set("service", service);
  url.searchParams.set("scope", `repository:${repository}:pull`);
  // The tunnel and the extra headers are for the registry's own host.
  const issuer: Upstream = { ...upstream, url: url.href, ...(!isOwn && { binding: undefined, headers: {} }) };
  const { token, access_token } = await new JsonApi(NAME, reach(issuer, env, asBasic(username))).get(
    "",
    Token,
  );
  return ok(token ?? access_token ?? "");
}

/** Tags move, so a tag is turned into a digest once, and only the digest is approved and deployed. */
export async function resolveDigest(
  registry: RegistrySettings,
  env: Bindings,
  image: string,
  tag: string,
): Promise<Result<string>> {
  const missing = refuse("conflict", "image_missing", `The registry has no image tagged ${tag}.`);
  const repository = parseImage(`${image}:${tag}`)?.repository;
  if (!repository) return missing;
  const head = (upstream: Upstream, headers = {}): Promise<Response> =>
    reach(
      upstream,
      env,
      asBasic(registry.username),
    )(`/v2/${repository}/manifests/${tag}`, {
      method: "HEAD",
      headers: { accept: ACCEPT, ...headers },
    }).catch(() => {
      throw new UpstreamFailure(NAME);
    });

  const anonymous = { ...registry.upstream, secret: undefined };
  let response = await head(anonymous);
  if (response.status === 401) {
    const challenge = bearerChallenge(response.headers.get("www-authenticate") ?? "");
    const token = challenge && (await tokenFor(registry, env, challenge, repository));
    if (token && !token.ok) return token;
    response = await (token
      ? head(anonymous, { authorization: `Bearer ${token.value}` })
      : head(registry.upstream));
  }
  if (response.status === 404) return missing;
  if (!response.ok) throw new UpstreamFailure(NAME, response.status);
  const digest = response.headers.get("docker-content-digest") ?? "";
  if (!/^sha256:[0-9a-f]{64}$/.test(digest))
    throw new UpstreamFailure(NAME, response.status, "gave no digest");
  return ok(digest);
}
