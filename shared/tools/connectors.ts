import type { Probe } from "../calls/service.ts";
import type { ConnectorSettings } from "../calls/settings.ts";
import { McpClient } from "../mcp/client.ts";
import { McpConnector } from "../mcp/connector.ts";
import { reach } from "../platform/upstream.ts";
import type { Connector, Host } from "./connector.ts";

export function probeConnectors(host: Host): Promise<Probe[]> {
  return Promise.all(
    Object.entries(host.settings.connectors).map(async ([name, { component }]) => {
      const connector = connectorFor(name, host);
      return { name: connector.reference, component, result: await connector.ping() };
    }),
  );
}

/** The client for one of a workload's connectors. */
export function connectorFor(name: string, host: Host, onToolsChanged?: () => void): Connector {
  const { upstream } = host.settings.connectors[name] as ConnectorSettings;
  const send = reach(upstream, host.env);
  // The address is part of the key, so that one server's session id is never shown to another.
  const client = new McpClient({
    send,
    memory: host.memory,
    memoryKey: `session:${name}:${upstream.url}`,
    onToolsChanged,
  });
  return new McpConnector(`${host.settings.workload}/${name}`, client, upstream.timeoutMs);
}
