import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { installDependencies } from "../../cli/launch/prepare.mjs";
import { reservePorts } from "../../cli/stack/ports.ts";
import { deploymentFolder, pantheon, tempFolder } from "../support/cli.ts";
import { freshDeployment, mcpClient, until } from "../support/deployment.ts";

const PACKAGE = join(import.meta.dirname, "mcp");
const program = (name) => join(PACKAGE, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

let stack, ody, folder, direct, overHttp, ports, workload;

async function startOverHttp() {
  // It takes no host to listen on, so a preloaded line supplies one.
  const loopback = `import{Server}from"node:net";const{listen}=Server.prototype;Server.prototype.listen=function(port,done){return listen.call(this,port,"127.0.0.1",done)}`;
  const args = [
    "--import",
    `data:text/javascript,${encodeURIComponent(loopback)}`,
    program("everything"),
    "streamableHttp",
  ];
  overHttp = spawn(process.execPath, args, { env: { PORT: String(ports.base) }, stdio: "ignore" });
  await until(() => fetch(`http://127.0.0.1:${ports.base}/`).catch(() => false), 60_000);
}

async function stopOverHttp() {
  overHttp.kill("SIGKILL");
  await once(overHttp, "exit");
}

beforeAll(async () => {
  installDependencies(PACKAGE);
  ports = await reservePorts();
  await startOverHttp();
  folder = tempFolder();
  const dir = deploymentFolder();
  const mcpServers = {
    stdio: {
      command: process.execPath,
      args: [program("everything")],
      env: { SERVICE_TOKEN: "everything-token-1" },
    },
    http: { type: "http", url: `http://127.0.0.1:${ports.base}/mcp` },
    files: { command: process.execPath, args: [program("filesystem"), folder] },
  };
  writeFileSync(join(dir, ".mcp.json"), JSON.stringify({ mcpServers }));
  const { code, stdout } = await pantheon(
    dir,
    "tools",
    "import",
    join(dir, ".mcp.json"),
    "--workload",
    "ody",
    "--trust-hints",
  );
  expect(code, stdout).toBe(0);

  workload = parse(readFileSync(join(dir, "pantheon.yaml"), "utf8")).workloads.ody;
  stack = await freshDeployment(
    { workloads: { ody: workload } },
    { secrets: { ODY_STDIO_SERVICE_TOKEN: "everything-token-1" } },
  );
  ody = stack.agent("ody");
  await until(
    async () => (await stack.api.get("/api/tools")).tools.every(({ state }) => state === "ready"),
    60_000,
  );
  direct = new Client({ name: "test", version: "1" });
  await direct.connect(
    new StdioClientTransport({ command: process.execPath, args: [program("everything")], stderr: "ignore" }),
  );
});

afterAll(async () => {
  await Promise.all([stack?.dispose(), direct?.close(), stopOverHttp()]);
  ports.release();
});

describe.each([
  ["stdio", false],
  ["stdio", true],
  ["http", false],
  ["http", true],
])("server-everything over %s, to the official client (2026 revision: %s)", (connector, modern) => {
  let client;
  beforeAll(async () => {
    client = await mcpClient(ody, { modern });
  });
  afterAll(() => client.close());

  it("lists each tool with the description and schema that the server gives", async () => {
    const through = new Map((await client.listTools()).tools.map((tool) => [tool.name, tool]));
    const { tools } = await direct.listTools();
    expect(tools.length).toBeGreaterThan(10);
    for (const { name, description, inputSchema } of tools)
      expect(through.get(`${connector}_${name}`)).toMatchObject({ description, inputSchema });
  });

  it.each([
    ["echo", { message: '语 "\n😀' }],
    ["get-sum", { a: 0.1, b: 0.2 }],
    ["get-tiny-image", {}],
    ["get-annotated-message", { messageType: "error", includeImage: true }],
    ["get-resource-links", { count: 3 }],
    ["get-structured-content", { location: "Chicago" }],
    ["trigger-long-running-operation", { duration: 0.2, steps: 2 }],
  ])("gives the same result for %s as a direct call", async (name, args) => {
    const { _meta, ...result } = await client.callTool({ name: `${connector}_${name}`, arguments: args });
    expect(result).toEqual(await direct.callTool({ name, arguments: args }));
  });
});

it("keeps a server's own secret out of its environment dump", async () => {
  const env = JSON.parse((await ody.call("stdio.get-env")).result.content[0].text);
  expect(env.SERVICE_TOKEN).toBe("[secret]");
  expect(env.VITEST).toBeUndefined();
});

it("carries on after the HTTP server restarts", async () => {
  await stopOverHttp();
  expect((await ody.call("http.echo", { message: "down" })).code).toBe("connector_unavailable");
  await startOverHttp();
  expect((await ody.call("http.echo", { message: "up" })).result.content[0].text).toContain("up");
});

it("writes through server-filesystem only once approved, and reads 3 MB back", async () => {
  const [path, content] = [join(folder, "note.txt"), "语 line\n".repeat(330_000)];
  const asked = await ody.call("files.write_file", { path, content });
  expect([asked.code, existsSync(path)]).toEqual(["approval_required", false]);
  await stack.decide(asked, "approve_once");
  expect((await ody.outcome(asked)).state).toBe("succeeded");
  expect((await ody.call("files.read_text_file", { path })).result.content[0].text === content).toBe(true);
  expect((await ody.call("files.read_text_file", { path: join(folder, "missing") })).result.isError).toBe(
    true,
  );
});
