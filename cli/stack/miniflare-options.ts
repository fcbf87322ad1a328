import { convertV4MiniflareOptions, type MiniflareOptions, type V4WorkerOptions } from "miniflare";
import { bundle, SETTINGS_MODULE } from "../plan/bundle.ts";
import type { RenderedWorker } from "../plan/render.ts";
import type { LocalRuntime } from "../plan/worker-plan.ts";
import { LOOPBACK } from "./ports.ts";

export interface RuntimeOptions {
  /** By Worker, and `runtime` for Miniflare's own. */
  ports: Record<string, number>;
  persistPath: string;
  /** One more address for the gateways and channels. */
  listen?: string;
  log(line: string): void;
  onStop: LocalRuntime["onStop"];
}

function socketsOf(
  { plan }: RenderedWorker,
  { ports, listen }: RuntimeOptions,
): V4WorkerOptions["unsafeDirectSockets"] {
  if (!plan.isPublic) return [];
  const port = ports[plan.name];
  const sockets = [{ host: LOOPBACK, port }];
  return listen && plan.name !== "console"
    ? [...sockets, { host: listen, port, entrypoint: "Exposed" }]
    : sockets;
}

/** A rendered Wrangler configuration in Miniflare's terms. A tunnel binding points straight at its upstream. */
async function workerOptionsOf(worker: RenderedWorker, runtime: RuntimeOptions): Promise<V4WorkerOptions> {
  const { config, plan } = worker;
  const services = config.services.map(({ binding, service, entrypoint, props }) => [
    binding,
    { name: service, entrypoint, props },
  ]);
  const tunnels = config.vpc_services.map(({ binding }) => {
    const { hostname, port } = new URL(
      plan.upstreams.find((upstream) => upstream.binding === binding)?.url ?? "",
    );
    return [binding, { external: { address: `${hostname}:${port || 80}`, http: {} } }];
  });
  const objects = config.durable_objects?.bindings.map(({ name, class_name }) => [
    name,
    { className: class_name, useSQLite: true },
  ]);
  return {
    name: config.name,
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    modulesRoot: "/",
    modules: [
      { type: "ESModule", path: "/index.js", contents: await bundle(worker.entry) },
      { type: "Text", path: `/${SETTINGS_MODULE}`, contents: JSON.stringify(worker.settings) },
    ],
    bindings: Object.fromEntries(
      [...plan.secrets].flatMap(([name, value]) => (value ? [[name, value]] : [])),
    ),
    serviceBindings: Object.fromEntries([...services, ...tunnels]),
    durableObjects: Object.fromEntries(objects ?? []),
    r2Buckets: Object.fromEntries(
      config.r2_buckets.map(({ binding, bucket_name }) => [binding, bucket_name]),
    ),
    unsafeDirectSockets: socketsOf(worker, runtime),
  };
}

/** These options open no inspector, storage explorer or debug port. */
export async function miniflareOptionsOf(
  rendered: RenderedWorker[],
  runtime: RuntimeOptions,
): Promise<MiniflareOptions> {
  const helpers: V4WorkerOptions[] = [];
  const workers = await Promise.all(
    rendered.map(async (worker) => {
      const options = await workerOptionsOf(worker, runtime);
      for (const setUp of worker.plan.localSetUps) {
        await setUp({ options, addWorker: (helper) => void helpers.push(helper), onStop: runtime.onStop });
      }
      return options;
    }),
  );
  return convertV4MiniflareOptions({
    host: LOOPBACK,
    port: runtime.ports.runtime,
    cf: false,
    logRequests: false,
    resourcePersistencePath: runtime.persistPath,
    handleStructuredLogs: ({ message }) => runtime.log(message),
    workers: [...workers, ...helpers],
  });
}
