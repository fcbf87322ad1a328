import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { unstable_getMiniflareWorkerOptions, unstable_readConfig } from "wrangler";
import { reservePorts } from "../../cli/stack/ports.ts";

/**
 * A Cloudflare account: it takes `pantheon deploy`'s Wrangler commands, and runs the rendered files under
 * Miniflare as Wrangler itself reads them. It also plays Access.
 */
export class Cloudflare {
  commands = [];
  buckets = new Set();
  /** By script name. */
  workers = new Map();
  /** A deploy of the Worker with this in its name fails. */
  failsOn;
  #miniflare;
  #isStale = true;
  #ports;
  #keys;

  /** `tunnels` gives the loopback address behind each VPC service id. */
  constructor(dir, access, tunnels) {
    Object.assign(this, { dir, access, tunnels });
  }

  async start() {
    [this.#ports, this.#keys] = await Promise.all([reservePorts(), generateKeyPair("RS256")]);
    return this;
  }

  async stop() {
    await this.#miniflare?.dispose();
    this.#ports.release();
  }

  wrangler = async (args) => {
    this.commands.push(args);
    const option = (name) => args[args.indexOf(name) + 1];
    if (args[0] === "r2")
      return args[2] === "info" ? this.buckets.has(args[3]) : Boolean(this.buckets.add(args[3]));

    const [path, env] = [option("--config"), option("--env")];
    const config = unstable_readConfig({ config: path, env });
    const earlier = this.workers.get(config.name);
    this.#isStale = true;
    if (args[0] === "secret") {
      for (const name of Object.keys(JSON.parse(readFileSync(args[2], "utf8")))) delete earlier.secrets[name];
      return true;
    }
    const targetsExist = config.services.every(
      ({ service }) => service === config.name || this.workers.has(service),
    );
    const bucketsExist = config.r2_buckets.every(({ bucket_name }) => this.buckets.has(bucket_name));
    if (!targetsExist || !bucketsExist || (this.failsOn && config.name.includes(this.failsOn))) return false;

    const uploaded = args.includes("--secrets-file")
      ? JSON.parse(readFileSync(option("--secrets-file"), "utf8"))
      : {};
    const modules = [
      ["ESModule", "index.js"],
      ["Text", "settings.txt"],
    ]
      .filter(([, file]) => existsSync(join(dirname(path), file)))
      .map(([type, file]) => ({
        type,
        path: `/${file}`,
        contents: readFileSync(join(dirname(path), file), "utf8"),
      }));
    const { workerOptions } = unstable_getMiniflareWorkerOptions(path, env);
    this.workers.set(config.name, {
      config,
      workerOptions,
      modules,
      secrets: { ...earlier?.secrets, ...uploaded },
    });
    return true;
  };

  /** A request from the internet. `init.cf` is what the edge would report about it. */
  fetch = async (url, init = {}) => {
    const { hostname } = new URL(url);
    const name = [...this.workers].find(([, { config }]) =>
      config.routes.some(({ pattern }) => pattern === hostname),
    )?.[0];
    if (!name) throw new TypeError(`No Worker has the route ${hostname}.`);
    await this.#boot();
    const headers = Object.fromEntries(new Headers(init.headers));
    if (headers["cf-access-client-id"])
      headers["cf-access-jwt-assertion"] = await this.jwt({
        sub: "",
        common_name: headers["cf-access-client-id"],
      });
    const response = await this.#miniflare.dispatchFetch(url, {
      ...init,
      headers: { ...headers, "MF-Route-Override": name },
      redirect: "manual",
    });
    return new Response(await response.arrayBuffer(), {
      status: response.status,
      headers: [...response.headers],
    });
  };

  jwt(claims) {
    const issued = {
      iss: `https://${this.access.team}.cloudflareaccess.com`,
      aud: this.access.aud,
      exp: Math.floor(Date.now() / 1000) + 600,
    };
    return new SignJWT({ ...issued, ...claims })
      .setProtectedHeader({ alg: "RS256", kid: "1" })
      .sign(this.#keys.privateKey);
  }

  async #boot() {
    if (!this.#isStale) return;
    this.#isStale = false;
    await this.#miniflare?.dispose();
    const certs = { keys: [{ ...(await exportJWK(this.#keys.publicKey)), kid: "1", alg: "RS256" }] };
    const certsUrl = `https://${this.access.team}.cloudflareaccess.com/cdn-cgi/access/certs`;
    const workers = [...this.workers].map(([name, { config, workerOptions, modules, secrets }]) => {
      const { modulesRules: _rules, vpcServices: _tunnels, ...options } = workerOptions;
      const tunnels = config.vpc_services.map(({ binding, service_id }) => [
        binding,
        { external: { address: this.tunnels[service_id], http: {} } },
      ]);
      return {
        ...options,
        name,
        modules,
        modulesRoot: "/",
        routes: [`${name}.localhost/*`],
        bindings: secrets,
        serviceBindings: { ...options.serviceBindings, ...Object.fromEntries(tunnels) },
        outboundService: (request) =>
          request.url === certsUrl ? Response.json(certs) : new Response(null, { status: 502 }),
      };
    });
    const shared = {
      host: "127.0.0.1",
      port: this.#ports.base,
      cf: false,
      logRequests: false,
      resourcePersistencePath: this.dir,
    };
    this.#miniflare = new Miniflare(convertV4MiniflareOptions({ ...shared, workers }));
    await this.#miniflare.ready;
  }
}
