import { Pool } from "undici";

const HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * share), values.length - 1)];
}

/** A caller that posts `bodyOf(text)`. A reply that lacks the text, or reports an error, ends the run. */
export function httpCaller(url, headers, bodyOf) {
  const { origin, pathname: path } = new URL(url);
  const pool = new Pool(origin, { connections: 32 });
  const all = { ...HEADERS, ...headers };
  return async (text) => {
    const response = await pool.request({
      path,
      method: "POST",
      headers: all,
      body: JSON.stringify(bodyOf(text)),
    });
    const reply = await response.body.text();
    if (response.statusCode !== 200 || !reply.includes(`"text":"${text}"`))
      throw new Error(`${url}: ${reply.slice(0, 500)}`);
  };
}

/** The same over MCP, as a 2025 client such as Hermes speaks it. */
export async function mcpCaller(url, headers, paramsOf) {
  const post = (message, more) =>
    fetch(url, {
      method: "POST",
      headers: { ...HEADERS, ...headers, ...more },
      body: JSON.stringify({ jsonrpc: "2.0", ...message }),
    });
  const hello = {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  };
  const opened = await post({ id: 0, method: "initialize", params: hello });
  await opened.text();
  const id = opened.headers.get("mcp-session-id");
  const session = { "mcp-protocol-version": hello.protocolVersion, ...(id && { "mcp-session-id": id }) };
  await post({ method: "notifications/initialized" }, session);
  let nextId = 1;
  return httpCaller(url, { ...headers, ...session }, (text) => ({
    jsonrpc: "2.0",
    id: nextId++,
    method: "tools/call",
    params: paramsOf(text),
  }));
}

/** The same in the 2026 revision, which has no session. */
export function statelessMcpCaller(url, headers, name, argumentsOf) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const mirrored = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name };
  return httpCaller(url, { ...headers, ...mirrored }, (text) => ({
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name, arguments: argumentsOf(text), _meta },
  }));
}

let calls = 0;

/** Keeps `connections` calls in flight for `ms`. */
export async function load(call, connections, ms) {
  const times = [];
  const startedAt = performance.now();
  const loop = async () => {
    while (performance.now() - startedAt < ms) {
      const sentAt = performance.now();
      await call(`call ${calls++}`);
      times.push(performance.now() - sentAt);
    }
  };
  await Promise.all(Array.from({ length: connections }, loop));
  const perSecond = (times.length * 1000) / (performance.now() - startedAt);
  return { count: times.length, perSecond, p50: percentile(times, 0.5), p99: percentile(times, 0.99) };
}

/** Gives each contender its turn in every round, so that all share whatever else the machine is doing. */
export async function compare(contenders, { rounds = 9, ms = 2000 } = {}) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (const call of Object.values(contenders)) await load(call, 32, 2 * ms);
  for (let round = 0; round < rounds; round++) {
    for (const [name, call] of Object.entries(contenders)) {
      const { p50, p99 } = await load(call, 1, ms / 2);
      results[name].push({ p50, p99, perSecond: (await load(call, 32, ms)).perSecond });
    }
  }
  const medians = (runs) =>
    Object.fromEntries(
      ["p50", "p99", "perSecond"].map((key) => [
        key,
        percentile(
          runs.map((run) => run[key]),
          0.5,
        ),
      ]),
    );
  return Object.fromEntries(Object.entries(results).map(([name, runs]) => [name, medians(runs)]));
}

export function report(results, baseline) {
  const base = results[baseline];
  const rows = Object.entries(results).map(([name, { p50, p99, perSecond }]) => [
    name,
    {
      "p50 ms": +p50.toFixed(2),
      "p99 ms": +p99.toFixed(2),
      "calls/s at 32": Math.round(perSecond),
      [`p50 ÷ ${baseline}`]: +(p50 / base.p50).toFixed(2),
      [`calls/s ÷ ${baseline}`]: +(perSecond / base.perSecond).toFixed(2),
    },
  ]);
  console.table(Object.fromEntries(rows));
}
