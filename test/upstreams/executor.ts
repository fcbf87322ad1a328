import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "../../cli/gates/until.ts";
import { installDependencies } from "../../cli/launch/prepare.mjs";
import { reservePorts } from "../../cli/stack/ports.ts";
import { newSecret } from "../../shared/crypto/ids.ts";

const PACKAGE = join(import.meta.dirname, "executor");
const BINARY = join(PACKAGE, "node_modules", `executor-${process.platform}-${process.arch}`, "bin/executor");

/**
 * Starts a real Executor with one connection, `demo.org.<connection>`, to the MCP server at `upstream`.
 * Everything is blocked except that connection's tools in `approve`. `secret` is its bearer token there.
 */
export async function startExecutor({ upstream, secret = "unused", connection = "ody", approve = ["*"] }) {
  installDependencies(PACKAGE);
  const dir = mkdtempSync(join(tmpdir(), "pantheon-executor-"));
  for (const folder of ["home", "xdg", "data", "scope"]) mkdirSync(join(dir, folder));
  const ports = await reservePorts();
  const origin = `http://127.0.0.1:${ports.base}`;
  const token = newSecret();
  const options = { hostname: "127.0.0.1", port: ports.base, "auth-token": token, scope: join(dir, "scope") };
  const child = spawn(
    BINARY,
    [
      "daemon",
      "run",
      "--foreground",
      ...Object.entries(options).map(([name, value]) => `--${name}=${value}`),
    ],
    {
      stdio: "ignore",
      env: {
        PATH: process.env.PATH,
        HOME: join(dir, "home"),
        // Secrets go here, not into the data folder.
        XDG_DATA_HOME: join(dir, "xdg"),
        EXECUTOR_DATA_DIR: join(dir, "data"),
        EXECUTOR_KEYCHAIN_SERVICE_NAME: `executor-${connection}-${ports.base}`,
        EXECUTOR_DISABLE_INTEGRATIONS_FETCH: "1",
        EXECUTOR_DISABLE_UPDATE_CHECK: "1",
        DO_NOT_TRACK: "1",
      },
    },
  );
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);

  async function api(path, body, method = body ? "POST" : "GET") {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(origin + path, { method, headers, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  const address = `demo.org.${connection}`;
  const policy = (pattern, action) => api("/api/policies", { owner: "org", pattern, action });
  const connect = (name, value) =>
    api("/api/connections", { owner: "org", integration: "demo", name, template: "header", value });

  await until(() => api("/api/tools").catch(() => false), 60_000);
  await api("/api/mcp/servers", {
    name: "demo",
    slug: "demo",
    endpoint: upstream,
    remoteTransport: "streamable-http",
    auth: { kind: "header", headerName: "Authorization", prefix: "Bearer " },
  });
  await connect(connection, secret);
  await policy("*", "block");
  for (const tool of approve) await policy(`${address}.${tool}`, "approve");

  return {
    /** Its MCP endpoint. */
    url: `${origin}/mcp`,
    token,
    /** A tool's name in Executor is this, a dot, and its own name. */
    address,
    api,
    policy,
    connect,
    async stop() {
      process.off("exit", kill);
      kill();
      await exited;
      ports.release();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
