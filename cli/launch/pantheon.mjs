#!/usr/bin/env node
import { readFileSync } from "node:fs";
import module from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { handOver, IS_CHECKOUT, installDependencies, ROOT, suitableNode } from "./prepare.mjs";

/**
 * Node strips types by itself everywhere but under node_modules, which is where a package lives.
 * @returns {void}
 */
function stripTypesInPackage() {
  const root = pathToFileURL(ROOT).href;
  process.removeAllListeners("warning");
  module.registerHooks({
    load(url, context, next) {
      if (!url.startsWith(root) || !url.endsWith(".ts")) return next(url, context);
      const source = module.stripTypeScriptTypes(readFileSync(fileURLToPath(url), "utf8"));
      return { format: "module", source, shortCircuit: true };
    },
  });
}

if (IS_CHECKOUT) installDependencies(ROOT);
const node = suitableNode();

if (node !== process.execPath) {
  handOver(node, node, [fileURLToPath(import.meta.url), ...process.argv.slice(2)]);
} else {
  module.enableCompileCache();
  if (!IS_CHECKOUT) stripTypesInPackage();
  const viaNpmScript = IS_CHECKOUT && process.env.npm_package_json === join(ROOT, "package.json");
  // npm runs scripts from the checkout's root; paths on the command line mean the folder they were typed in.
  if (viaNpmScript && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
  const { main } = await import("../main.ts");
  await main(process.argv.slice(2), viaNpmScript ? join(ROOT, "example") : process.cwd());
}
