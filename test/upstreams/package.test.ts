import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../cli/package.ts";
import { startDev, tempFolder } from "../support/cli.ts";

/** As in a user's shell: without what `npm run` tells its scripts about this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|INIT_CWD)/.test(name),
  ),
);

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe" });

function tarball() {
  const folder = tempFolder();
  return join(folder, run(PACKAGE_ROOT, "npm", "pack", "--silent", "--pack-destination", folder).trim());
}

it.each([
  ["a tarball", tarball],
  [
    "a git URL",
    () => `git+${pathToFileURL(PACKAGE_ROOT)}#${run(PACKAGE_ROOT, "git", "rev-parse", "HEAD").trim()}`,
  ],
])("installs from %s, and then init, demo and dev work", async (_, source) => {
  const dir = tempFolder();
  writeFileSync(join(dir, "package.json"), "{}");
  run(dir, "npm", "install", "--prefer-offline", "--no-audit", source());
  const command = join(dir, "node_modules/.bin/pantheon");

  run(dir, command, "init");
  expect(existsSync(join(dir, "notes/home/boiler.md"))).toBe(true);
  expect(run(dir, command, "demo")).toContain("The audit chain verifies");

  const dev = await startDev(dir, [], [command]);
  const found = await dev.agent("ody").call("mimir.search", { query: "boiler" });
  const page = await dev.api.send("/");
  expect(await dev.stop()).toBe(0);
  expect([found.result.structuredContent.results.length > 0, page.status]).toEqual([true, 200]);
});
