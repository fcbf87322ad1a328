import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { freshDeployment } from "../../support/deployment.ts";
import { httpCaller, mcpCaller, percentile, statelessMcpCaller } from "./load.ts";

export const ECHO_UPSTREAM = join(import.meta.dirname, "echo-upstream.ts");

export async function startEcho(moreTools = 0) {
  const child = fork(ECHO_UPSTREAM, { env: { MORE_TOOLS: String(moreTools) } });
  const [{ port }] = await once(child, "message");
  return { child, moreTools, url: `http://127.0.0.1:${port}/mcp` };
}

/** A whole local stack in front of the echo upstream, with nothing turned down but the rate limit. */
export async function startHeimdall(echo) {
  const read = (name) => [`demo.${name}`, { connector: "demo", name, risk: "read" }];
  const tools = [
    read("echo"),
    ...Array.from({ length: echo.moreTools }, (_, n) => read(`tool${n}`)),
    ["demo.write", { connector: "demo", name: "write" }],
  ];
  const ody = {
    rate_limit: "1000000/s",
    connectors: { demo: { type: "mcp", url: echo.url, secret: "DEMO" } },
    tools: Object.fromEntries(tools),
  };
  const stack = await freshDeployment(
    { workloads: { ody } },
    { secrets: { DEMO: "the-demo-connectors-secret" } },
  );
  const { url, token } = stack.stack.local.workloads.ody;
  const headers = { authorization: `Bearer ${token}` };
  const request = {
    schema: "pantheon.tool-request.v1",
    task_id: "bench",
    purpose: "bench",
    tool: "demo.echo",
  };
  return {
    stack,
    overMcp: await mcpCaller(`${url}/mcp`, headers, (text) => ({ name: "demo_echo", arguments: { text } })),
    overMcp2026: statelessMcpCaller(`${url}/mcp`, headers, "demo_echo", (text) => ({ text })),
    overHttp: httpCaller(`${url}/v1/calls`, headers, (text) => ({
      ...request,
      request_id: crypto.randomUUID(),
      arguments: { text },
    })),
  };
}

/** From sending the owner's decision to the upstream receiving the call, in milliseconds. */
export async function decisionLatency(stack, echo) {
  const times = [];
  for (let n = 0; n < 200; n++) {
    const asked = await stack.agent("ody").call("demo.write", { text: `write ${n}` });
    const arrival = once(echo.child, "message");
    const decidedNs = process.hrtime.bigint();
    await stack.decide(asked, "approve_once");
    times.push(Number(BigInt((await arrival)[0].arrivedNs) - decidedNs) / 1e6);
  }
  return `p50 ${percentile(times, 0.5).toFixed(1)} ms, p99 ${percentile(times, 0.99).toFixed(1)} ms`;
}
