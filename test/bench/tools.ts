// Times what tools cost beyond a plain read: waking, listing, rules, secrets and stdio. node test/bench/tools.ts
import { join } from "node:path";
import { WireServer } from "../stand-ins/mcp-server.ts";
import { freshDeployment } from "../support/deployment.ts";

const TOOLS = 500;
const MB = 1_000_000;

const properties = Object.fromEntries(
  Array.from({ length: 12 }, (_, n) => [
    `field${n}`,
    { type: "string", description: "Says what it is for. ".repeat(4) },
  ]),
);
const server = new WireServer().tool("large", {
  answer: ({ bytes }) => ({ content: [{ type: "text", text: "x".repeat(bytes) }] }),
});
for (let n = 0; n < TOOLS; n++) server.tool(`t${n}`, { inputSchema: { type: "object", properties } });
await server.start();

const read = (connector, name, more) => ({ connector, name, risk: "read", ...more });
const rules = Array.from({ length: 10 }, (_, n) => ({
  when: `args.field0.matches("^no-${n}-[a-z]+$")`,
  decision: "deny",
}));
const plain = { type: "mcp", url: server.url };
const workloads = {
  few: {
    rate_limit: "1000000/m",
    connectors: {
      plain,
      keyed: { ...plain, secret: "TOKEN" },
      stdio: {
        type: "mcp",
        command: process.execPath,
        args: [join(import.meta.dirname, "../stand-ins/stdio-server.mjs")],
      },
    },
    tools: {
      plain: read("plain", "t0"),
      keyed: read("keyed", "t0"),
      ruled: read("plain", "t0", { rules }),
      stdio: read("stdio", "digits"),
      "plain-large": read("plain", "large"),
      "keyed-large": read("keyed", "large"),
      "stdio-large": read("stdio", "picture"),
    },
  },
  many: {
    connectors: { plain },
    tools: Object.fromEntries(Array.from({ length: TOOLS }, (_, n) => [`t${n}`, read("plain", `t${n}`)])),
  },
};
const stack = await freshDeployment(
  { workloads },
  { secrets: { TOKEN: "a-token-of-ordinary-length-0123456789" } },
);

async function timed(work) {
  const startMs = performance.now();
  const answer = await work();
  if (answer.code) throw new Error(answer.safe_message);
  return performance.now() - startMs;
}

/** Cases take turns, so that a busy machine slows them alike. */
async function medians(rounds, cases) {
  const times = Object.keys(cases).map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, work] of Object.values(cases).entries()) times[index].push(await timed(work));
  }
  for (const [index, name] of Object.keys(cases).entries())
    console.log(name.padEnd(40), `${times[index].sort((a, b) => a - b)[rounds >> 1].toFixed(2)} ms`);
}

try {
  const [few, many] = [stack.agent("few"), stack.agent("many")];
  const calls = (names, args) => Object.fromEntries(names.map((name) => [name, () => few.call(name, args)]));
  await medians(1, { [`pin and list ${TOOLS} tools`]: () => many.toolNames() });
  await stack.start();
  await medians(1, { [`first call after a restart, ${TOOLS} tools`]: () => many.call("t7") });
  await medians(9, { [`list ${TOOLS} tools`]: () => many.toolNames() });
  await medians(301, calls(["plain", "keyed", "ruled", "stdio"], { field0: "yes" }));
  await medians(5, calls(["plain-large", "keyed-large", "stdio-large"], { bytes: 8 * MB }));
} finally {
  await Promise.all([stack.dispose(), server.stop()]);
}
