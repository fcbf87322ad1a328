// A governed call beside a direct one, the real Executor, and a bridge with no policy or audit.
import { spawn } from "node:child_process";
import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { until } from "../../cli/gates/until.ts";
import { installDependencies } from "../../cli/launch/prepare.mjs";
import { reservePorts } from "../../cli/stack/ports.ts";
import { startLoneWorker } from "../support/lone-worker.ts";
import { removeTempFolders } from "../support/temp-folders.ts";
import { startExecutor } from "../upstreams/executor.ts";
import { decisionLatency, ECHO_UPSTREAM, startEcho, startHeimdall } from "./gateway/heimdall.ts";
import { compare, mcpCaller, percentile, report } from "./gateway/load.ts";

const echoParams = (text) => ({ name: "echo", arguments: { text } });

async function startBridge() {
  const folder = join(import.meta.dirname, "../upstreams/mcp-proxy");
  installDependencies(folder);
  const { base } = await reservePorts();
  const args = [
    "--host",
    "127.0.0.1",
    "--port",
    String(base),
    "--no-eventStore",
    "--",
    process.execPath,
    ECHO_UPSTREAM,
    "--stdio",
  ];
  const child = spawn(process.execPath, [join(folder, "node_modules/.bin/mcp-proxy"), ...args], {
    stdio: "ignore",
  });
  process.once("exit", () => child.kill());
  return until(() => mcpCaller(`http://127.0.0.1:${base}/mcp`, {}, echoParams).catch(() => undefined));
}

function flushMs(dir) {
  const file = openSync(join(dir, "flush"), "w");
  const times = Array.from({ length: 500 }, () => {
    const startedAt = performance.now();
    writeSync(file, Buffer.alloc(4096, 1), 0, 4096, 0);
    fdatasyncSync(file);
    return performance.now() - startedAt;
  });
  closeSync(file);
  return percentile(times, 0.5);
}

const echo = await startEcho();
const [executor, heimdall, bridge, bare] = await Promise.all([
  startExecutor({ upstream: echo.url }),
  startHeimdall(echo),
  startBridge(),
  startLoneWorker(join(import.meta.dirname, "gateway/bare-worker.ts"), "Bare", {
    UPSTREAM: { external: { address: new URL(echo.url).host, http: {} } },
  }),
]);
try {
  const program = (text) => `return await tools["${executor.address}.echo"](${JSON.stringify({ text })});`;
  const results = await compare({
    direct: await mcpCaller(echo.url, {}, echoParams),
    Executor: await mcpCaller(executor.url, { authorization: `Bearer ${executor.token}` }, (text) => ({
      name: "execute",
      arguments: { code: program(text) },
    })),
    "mcp-proxy": bridge,
    "bare runtime": await mcpCaller(bare.url, {}, echoParams),
    "Heimdall /mcp": heimdall.overMcp,
    "Heimdall /mcp, 2026": heimdall.overMcp2026,
    "Heimdall /v1/calls": heimdall.overHttp,
  });
  report(results, "Executor");
  console.log(`From the owner's decision to the upstream: ${await decisionLatency(heimdall.stack, echo)}`);
  console.log(
    `${cpus().length} × ${cpus()[0].model}; one flush to disk takes ${flushMs(heimdall.stack.dir).toFixed(2)} ms`,
  );
} finally {
  await Promise.all([executor.stop(), heimdall.stack.dispose(), bare.stop()]);
  removeTempFolders();
}
process.exit();
