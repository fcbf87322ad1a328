import { execFileSync } from "node:child_process";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Throwaway } from "../../cli/stack/throwaway.ts";

export { until } from "../../cli/gates/until.ts";

export const MINIMAL = { schema: "pantheon.deployment.v1", owner: { id: "ada" }, workloads: { ody: {} } };

/** A running stack with every capability on, unless `capabilities` says otherwise. Dispose of it afterwards. */
export function freshDeployment(manifest, options = {}) {
  return new Throwaway().start({ manifest: { ...MINIMAL, ...manifest }, ...options });
}

/** The official client. With `modern`, it speaks the 2026 revision. */
export async function mcpClient(agent, { modern = false } = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    modern ? { versionNegotiation: { mode: "auto" } } : {},
  );
  await client.connect(
    new StreamableHTTPClientTransport(new URL("/mcp", agent.credential.url), { fetch: agent.fetch }),
  );
  return client;
}

export async function auditRecords(stack) {
  const text = await (await stack.api.request("/api/audit/export")).text();
  const lines = text.split("\n").filter(Boolean);
  return lines.map((line) => JSON.parse(line)).filter(({ schema }) => schema === "pantheon.audit.v1");
}

/** The cookie of an owner who has followed a one-time link. */
export async function ownerCookie(stack) {
  const { url } = await stack.api.post("/api/login-link");
  return (await fetch(url, { redirect: "manual" })).headers.get("set-cookie").split(";")[0];
}

/** `kill -9` for the runtimes that a process started: by default, this test's own. Miniflare starts them again. */
export function killRuntime(parentPid = process.pid) {
  const pids = execFileSync("pgrep", ["-P", String(parentPid), "-x", "workerd"], { encoding: "utf8" });
  for (const pid of pids.trim().split("\n")) process.kill(Number(pid), "SIGKILL");
}
