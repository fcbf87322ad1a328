import { Hono } from "hono";
import { sha256 } from "../../shared/crypto/hash.ts";
import { HonoServer } from "./hono-server.ts";

const TOKEN = "registry-pull-token";

/** An OCI registry with Docker Hub's token flow, which the real `docker-registry` has only with an issuer. */
export class RegistryStandIn extends HonoServer {
  /** Digests by `name:tag`. */
  tags = new Map();
  /** Where it sends clients for a token. By default, to itself. */
  realm;
  /** The `Authorization` header of each request for a token. */
  logins = [];

  push(name, tag, content = tag) {
    const digest = `sha256:${sha256(`${name} ${content}`)}`;
    this.tags.set(`${name}:${tag}`, digest);
    return digest;
  }

  app() {
    return new Hono()
      .get("/token", (c) => {
        this.logins.push(c.req.header("authorization"));
        return c.json({ access_token: `${TOKEN}.${c.req.query("scope")}` });
      })
      .get("/v2/*", (c) => {
        const [, name, tag] = /^\/v2\/(.+)\/manifests\/(.+)$/.exec(c.req.path);
        if (c.req.header("authorization") !== `Bearer ${TOKEN}.repository:${name}:pull`) {
          const challenge = `Bearer realm="${this.realm ?? `${this.url}/token`}",service="registry",scope="repository:${name}:pull,push"`;
          return c.body(null, 401, { "www-authenticate": challenge });
        }
        const digest = this.tags.get(`${name}:${tag}`);
        const takesIndex = c.req.header("accept")?.includes("application/vnd.oci.image.index.v1+json");
        return digest && takesIndex
          ? c.body(null, 200, { "docker-content-digest": digest })
          : c.json({ errors: [{ code: "MANIFEST_UNKNOWN" }] }, 404);
      });
  }
}
