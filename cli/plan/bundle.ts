import { builtinModules } from "node:module";
import { build } from "esbuild";
import { PACKAGE_ROOT } from "../package.ts";

/** The module beside each bundle that holds the Worker's settings. */
export const SETTINGS_MODULE = "settings.txt";

const PRELUDE = `import PANTHEON_SETTINGS from "./${SETTINGS_MODULE}";
import { createRequire as createNodeRequire } from "node:module";
const require = createNodeRequire("/");`;

const bundles = new Map<string, Promise<string>>();

async function bundleAnew(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    absWorkingDir: PACKAGE_ROOT,
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*", ...builtinModules],
    loader: { ".sql": "text" },
    jsx: "automatic",
    jsxImportSource: "hono/jsx",
    banner: { js: PRELUDE },
    logLevel: "error",
  });
  return outputFiles[0]?.text ?? "";
}

/** One Worker's code. It holds no settings, so every workload runs the same Heimdall bundle. */
export function bundle(entry: string): Promise<string> {
  const code = bundles.get(entry) ?? bundleAnew(entry);
  bundles.set(entry, code);
  return code;
}
