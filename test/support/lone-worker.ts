import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { bundle, SETTINGS_MODULE } from "../../cli/plan/bundle.ts";
import { tempFolder } from "./temp-folders.ts";

/** One Worker on the plain runtime, with its one class of object bound as `OBJECT`. */
export async function startLoneWorker(entry, className, serviceBindings = {}) {
  const runtime = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      resourcePersistencePath: tempFolder(),
      compatibilityDate: "2026-08-15",
      compatibilityFlags: ["nodejs_compat"],
      modulesRoot: "/",
      modules: [
        { type: "ESModule", path: "/index.js", contents: await bundle(entry) },
        { type: "Text", path: `/${SETTINGS_MODULE}`, contents: "{}" },
      ],
      durableObjects: { OBJECT: { className, useSQLite: true } },
      serviceBindings,
      unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
    }),
  );
  return { url: await runtime.unsafeGetDirectURL(), stop: () => runtime.dispose() };
}
