// Fills the audit through real calls, then times each way of reading it, and a backup and its restore.
// Usage: node test/bench/audit.ts [RECORDS]
import { execFileSync } from "node:child_process";
import { copyFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Throwaway } from "../../cli/stack/throwaway.ts";
import { startEcho, startHeimdall } from "./gateway/heimdall.ts";
import { load } from "./gateway/load.ts";

const wanted = Number(process.argv[2] ?? 1_000_000);
const { stack, overMcp } = await startHeimdall(await startEcho());
const target = new Throwaway();

async function time(name, work) {
  const startMs = performance.now();
  const value = await work();
  console.log(`${name.padEnd(28)} ${(performance.now() - startMs).toFixed(0).padStart(7)} ms`);
  return value;
}

const launcher = join(import.meta.dirname, "../../cli/launch/pantheon.mjs");
const pantheon = ({ dir }, ...args) => execFileSync(process.execPath, [launcher, ...args, "--dir", dir]);
const get = (path) => stack.api.get(`/api/audit/${path}`);

try {
  let oldest;
  for (let records = 0; records < wanted; ) {
    const { count, perSecond } = await load(overMcp, 32, 10_000);
    records += 2 * count;
    oldest ??= (await get("search?before=100")).entries[0].id;
    console.log(`${records} records, ${Math.round(perSecond)} calls/s`);
  }
  await time("summary", () => get("summary"));
  await time("search, newest page", () => get("search"));
  await time("search, nothing found", () => get("search?text=absent"));
  await time("search by an old id", () => get(`search?text=${oldest}`));
  await time("trace of an old call", () => get(`trace/${oldest}`));
  await time("export", async () =>
    (await stack.api.request("/api/audit/export")).body.pipeTo(new WritableStream()),
  );
  await time("pantheon audit verify", () => pantheon(stack, "audit", "verify"));
  const file = join(stack.dir, "backup");
  await time("pantheon backup", () => pantheon(stack, "backup", file));
  console.log(`The backup has ${Math.round(statSync(file).size / 2 ** 20)} MiB.`);
  copyFileSync(join(stack.dir, "keys.local.env"), join(target.dir, "keys.local.env"));
  const { input, secret } = stack.stack.plan.deployment;
  await target.start({ manifest: input, otherSecrets: secret });
  await time("pantheon restore", () => pantheon(target, "restore", file));
} finally {
  await Promise.all([stack.dispose(), target.dispose()]);
}
process.exit();
