// Loads a Ledger with 500 tools for ten minutes and a million records, watching memory, then compares it with a fresh, small one.
import { execFileSync } from "node:child_process";
import { decisionLatency, startEcho, startHeimdall } from "./gateway/heimdall.ts";
import { compare, load, report } from "./gateway/load.ts";

const RECORDS = 1_000_000;
const minutes = Number(process.argv[2] ?? 10);

const runtimeMegabytes = () => {
  const processes = execFileSync("ps", ["-o", "rss=,comm=", "--ppid", String(process.pid)], {
    encoding: "utf8",
  });
  return Math.round(Number(/(\d+) workerd/.exec(processes)[1]) / 1024);
};

const [wide, narrow] = await Promise.all([startEcho(498), startEcho()]);
const large = await startHeimdall(wide);
let small;
try {
  let records = 0;
  for (let minute = 1; minute <= minutes || records < RECORDS; minute++) {
    const { count, perSecond } = await load(large.overMcp, 32, 60_000);
    records += 2 * count;
    console.log(
      `minute ${minute}: ${Math.round(perSecond)} calls/s, ${records} records, runtime ${runtimeMegabytes()} MB`,
    );
  }
  small = await startHeimdall(narrow);
  report(await compare({ fresh: small.overMcp, [`${records} records, 500 tools`]: large.overMcp }), "fresh");
  console.log(
    `From the owner's decision to the upstream, with 500 tools: ${await decisionLatency(large.stack, wide)}`,
  );
} finally {
  await Promise.all([large.stack.dispose(), small?.stack.dispose()]);
}
process.exit();
