import type { V4WorkerOptions } from "miniflare";
import type { UpstreamEntry } from "../../shared/manifest/fields.ts";
import { secretNamesOf, type Upstream } from "../../shared/platform/upstream.ts";
import type { Deployment } from "../deployment/deployment.ts";

interface Service {
  binding: string;
  worker: string;
  entrypoint: string;
}

interface Reached {
  binding?: string;
  /** Where the manifest names it, such as `workloads.ody.connectors.home`. */
  key: string;
  url: string;
  tunnel?: string;
}

/** What the local runtime offers to a Worker that needs more than its Wrangler file can say. */
export interface LocalRuntime {
  /** This Worker's Miniflare options, to change in place. */
  options: V4WorkerOptions;
  /** Adds a helper Worker. */
  addWorker(options: V4WorkerOptions): void;
  /** Runs when the stack stops or reloads. */
  onStop(stop: () => void | Promise<void>): void;
}

/** All that one Worker is given. It gets nothing that is not asked for here. */
export class WorkerPlan {
  readonly name: string;
  /** Its folder under `workers/`. */
  readonly source: string;
  /** Its slice of the manifest. */
  readonly settings: Record<string, unknown> = {};
  /** Values by name. One that the user has not supplied is undefined. */
  readonly secrets = new Map<string, string | undefined>();
  readonly services: Service[] = [];
  readonly upstreams: Reached[] = [];
  /** More keys for its Wrangler configuration. */
  readonly wrangler: Record<string, unknown> = {};
  readonly localSetUps: ((runtime: LocalRuntime) => void | Promise<void>)[] = [];
  /** Whether it exports a `Probes` entrypoint. */
  probed = false;
  readonly #deployment: Deployment;

  constructor(name: string, deployment: Deployment) {
    this.name = name;
    this.source = name.startsWith("heimdall-") ? "heimdall" : name;
    this.#deployment = deployment;
  }

  get isPublic(): boolean {
    return ["heimdall", "channels", "console"].includes(this.source);
  }

  /** A Worker calls only into lower layers, so this is the order of deployment. */
  get layer(): number {
    return { core: 0, broker: 2, heimdall: 3, channels: 4, console: 5 }[this.source] ?? 1;
  }

  set<Slice>(slice: Partial<Slice>): void {
    Object.assign(this.settings, slice);
  }

  /** Gives it one of the user's secrets. */
  secret(name: string): void {
    this.secrets.set(name, this.#deployment.secret(name));
  }

  /** Gives it a key that we generate. `storedAs` tells apart keys that several Workers know by one name. */
  key(name: string, storedAs = name): string {
    const value = this.#deployment.keys.get(storedAs);
    this.secrets.set(name, value);
    return value;
  }

  /** Lets it call one entrypoint of another Worker. */
  bind(binding: string, worker: string, entrypoint: string): void {
    if (!this.services.some((service) => service.binding === binding))
      this.services.push({ binding, worker, entrypoint });
  }

  /** Gives it an upstream's secrets and tunnel, and returns what its settings should say of that upstream. */
  reach(key: string, { url, secret, headers, tunnel, timeout }: UpstreamEntry): Upstream {
    for (const name of secretNamesOf({ secret, headers })) this.secret(name);
    const isLocal = this.#deployment.environment === "local";
    const isBound = isLocal ? url.startsWith("http:") : tunnel !== undefined;
    const binding = isBound
      ? `UPSTREAM_${key
          .replace(/^workloads\.[^.]+\./, "")
          .replace(/\W/g, "_")
          .toUpperCase()}`
      : undefined;
    if (!this.upstreams.some((reached) => reached.key === key))
      this.upstreams.push({ binding, key, url, tunnel });
    return { url, binding, secret, headers, timeoutMs: timeout };
  }
}
