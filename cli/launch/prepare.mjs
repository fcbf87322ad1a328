// Plain JavaScript for Node 20: this runs before anything is installed.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { constants, homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "..", "..");

/** An installed package has no tests, and npm has already fetched its dependencies. */
export const IS_CHECKOUT = existsSync(join(ROOT, "test"));

process.env.WRANGLER_SEND_METRICS = "false";
process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";

/**
 * Set-up writes to standard error, so that standard output stays the command's own.
 * @param {string} command
 * @param {string[]} args
 * @param {string} cwd
 * @returns {boolean}
 */
function setUp(command, args, cwd) {
  return spawnSync(command, args, { cwd, stdio: ["ignore", 2, 2] }).status === 0;
}

/**
 * Installs a folder's locked dependencies, unless exactly those are there already.
 * @param {string} folder
 * @returns {void}
 */
export function installDependencies(folder) {
  const lock = readFileSync(join(folder, "package-lock.json"), "utf8");
  const stamp = join(folder, "node_modules", ".installed-lock");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === lock) return;
  console.error("Installing dependencies…");
  if (!setUp("npm", ["ci", "--include=dev", "--ignore-scripts", "--loglevel=error"], folder)) process.exit(1);
  writeFileSync(stamp, lock);
}

/**
 * The path of a Node that can run Miniflare: this one, or a private copy.
 * @returns {string}
 */
export function suitableNode() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return process.execPath;

  const prefix = IS_CHECKOUT ? join(ROOT, ".tools", "node") : join(homedir(), ".cache", "pantheon", "node");
  const node = join(prefix, "bin", "node");
  if (existsSync(node)) return node;
  console.error(`Node ${process.versions.node} is too old. Fetching Node 24 into ${prefix}…`);
  if (setUp("micromamba", ["create", "-qy", "-p", prefix, "-c", "conda-forge", "nodejs=24"], ROOT))
    return node;
  console.error("Pantheon needs Node 22.19 or later. Install it, or install micromamba and run this again.");
  process.exit(1);
}

/**
 * Runs a program in this process's place, with `node` and the project's tools first on its PATH.
 * @param {string} node
 * @param {string} command
 * @param {string[]} args
 * @returns {void}
 */
export function handOver(node, command, args) {
  const PATH = [dirname(node), join(ROOT, "node_modules", ".bin"), process.env.PATH].join(delimiter);
  const child = spawn(command, args, { stdio: "inherit", env: { ...process.env, PATH } });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
}
