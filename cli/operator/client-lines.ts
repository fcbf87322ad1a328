import { join } from "node:path";
import type { Credential } from "../../shared/identity/credentials.ts";
import { PACKAGE_ROOT } from "../package.ts";
import { shellWord } from "../terminal.ts";

/** What to paste into each client so that it signs its requests through `pantheon connect`. */
export function signingLines(credentialFile: string): string[] {
  const command = process.execPath;
  const args = [join(PACKAGE_ROOT, "cli", "launch", "pantheon.mjs"), "connect", credentialFile];
  return [
    "Claude Code:",
    `  claude mcp add heimdall -- ${[command, ...args].map(shellWord).join(" ")}`,
    "Hermes, in config.yaml:",
    `  mcp_servers: { heimdall: ${JSON.stringify({ command, args })} }`,
    "Cursor, in .cursor/mcp.json:",
    `  ${JSON.stringify({ mcpServers: { heimdall: { command, args } } })}`,
  ];
}

/** What to paste into each client for a token. Deployed, the client must present its certificate too. */
export function tokenLines(
  { url, key }: Pick<Credential, "url" | "key">,
  withCertificate: boolean,
): string[] {
  const server = { url: `${url}/mcp`, headers: { Authorization: `Bearer ${key}` } };
  const certificate = withCertificate ? { client_cert: "client.pem", client_key: "client.key" } : {};
  const hermes = [
    "Hermes, in config.yaml:",
    `  mcp_servers: { heimdall: ${JSON.stringify({ ...server, ...certificate })} }`,
  ];
  if (withCertificate) return hermes;
  return [
    "Claude Code:",
    `  claude mcp add --transport http heimdall ${server.url} --header "Authorization: Bearer ${key}"`,
    ...hermes,
    "Cursor, in .cursor/mcp.json:",
    `  ${JSON.stringify({ mcpServers: { heimdall: server } })}`,
  ];
}
