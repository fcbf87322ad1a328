// Times starting the stack, the commands that people run most, and a call through `connect`.
import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { LAUNCHER, pantheon, startDev, tempFolder } from "../support/cli.ts";
import { removeTempFolders } from "../support/temp-folders.ts";
import { percentile } from "./gateway/load.ts";

async function timed(label, work) {
  const startedAt = performance.now();
  const value = await work();
  console.log(`${label}: ${((performance.now() - startedAt) / 1000).toFixed(1)} s`);
  return value;
}

const dir = tempFolder();
await pantheon(dir, "init");
await (await timed("first start, with its checks", () => startDev(dir))).stop();
const dev = await timed("later start", () => startDev(dir));

for (const args of [
  ["approvals"],
  ["call", "ody", "mimir.search", '{"query":"boiler"}'],
  ["status"],
  ["audit", "verify"],
]) {
  const times = Array.from({ length: 5 }, () => {
    const startedAt = performance.now();
    execFileSync(process.execPath, [LAUNCHER, ...args, "--dir", dir]);
    return performance.now() - startedAt;
  });
  console.log(`pantheon ${args[0]}: ${Math.round(percentile(times, 0.5))} ms`);
}

const file = join(dir, "credential.json");
await pantheon(dir, "keys", "issue", "ody", "--out", file);
const bridge = spawn(process.execPath, [LAUNCHER, "connect", file]);
const replies = createInterface({ input: bridge.stdout })[Symbol.asyncIterator]();
const params = { name: "mimir_search", arguments: { query: "boiler" } };
async function search(id) {
  bridge.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`);
  const { value } = await replies.next();
  if (!value.includes("affine_page_id")) throw new Error(value);
}
await search("first");
const times = [];
for (let id = 0; id < 300; id++) {
  const startedAt = performance.now();
  await search(id);
  times.push(performance.now() - startedAt);
}
console.log(`a search through connect: p50 ${percentile(times, 0.5).toFixed(1)} ms`);

bridge.stdin.end();
await dev.stop();
removeTempFolders();
