import type { Probe } from "../calls/service.ts";
import type { ConnectorSettings } from "../calls/settings.ts";
import { ExecutorConnector } from "../executor/connector.ts";
import { probeKnowledge } from "../knowledge/tools/pages.ts";
import { McpClient, type McpClientOptions } from "../mcp/client.ts";
import { McpConnector } from "../mcp/connector.ts";
import { HANDSHAKE_TIMEOUT_MS } from "../mcp/wire.ts";
import { type Bindings, secretOf } from "../platform/settings.ts";
import { SECOND_MS } from "../platform/time.ts";
import { reach, type Send } from "../platform/upstream.ts";
import type { Host, Memory } from "./connector.ts";
import type { UpstreamConnector } from "./definition.ts";
import { Scrubber } from "./scrub.ts";
import { scrubbed } from "./scrubbed-connector.ts";

/** A short `timeout` is meant for calls. A server that has only just started needs this long to say hello. */
const MIN_HANDSHAKE_MS = 5 * SECOND_MS;

interface ConnectorOptions extends Pick<McpClientOptions, "onToolsChanged"> {
  reference: string;
  env: Bindings;
  memory: Memory;
}

export function openConnector(
  { type, upstream, secretPath, secrets = [] }: ConnectorSettings,
  { reference, env, memory, onToolsChanged }: ConnectorOptions,
): UpstreamConnector {
  const options = {
    memory,
    // The address is part of the key, so that one server's session id is never shown to another.
    memoryKey: `session:${reference}:${upstream.url}`,
    handshakeTimeoutMs: Math.min(Math.max(upstream.timeoutMs, MIN_HANDSHAKE_MS), HANDSHAKE_TIMEOUT_MS),
    onToolsChanged,
  };
  const scrubber = new Scrubber(secrets.flatMap((name) => secretOf(env, name) ?? []));
  if (type === "executor") {
    const send = reach({ ...upstream, url: upstream.url.replace(/(\/mcp)?\/*(\?.*)?$/, "") }, env);
    return scrubbed(new ExecutorConnector(reference, { ...options, send }, upstream.timeoutMs), scrubber);
  }
  const direct = reach(upstream, env);
  const send: Send = secretPath
    ? (_path, request) => direct(secretOf(env, secretPath) ?? "", request)
    : direct;
  const client = new McpClient({ ...options, send });
  return scrubbed(new McpConnector(reference, client, upstream.timeoutMs), scrubber);
}

/** The client for one of a workload's connectors. */
export function connectorFor(
  name: string,
  { settings, env, memory }: Host,
  onToolsChanged?: ConnectorOptions["onToolsChanged"],
): UpstreamConnector {
  const reference = `${settings.workload}/${name}`;
  return openConnector(settings.connectors[name] as ConnectorSettings, {
    reference,
    env,
    memory,
    onToolsChanged,
  });
}

/** Tries each of a workload's upstreams: its connectors, and its own way into the knowledge base. */
export async function probeConnectors(host: Host): Promise<Probe[]> {
  const probes = Object.entries(host.settings.connectors).map(async ([name, { component }]) => {
    const connector = connectorFor(name, host);
    return { name: connector.reference, component, result: await connector.identify() };
  });
  return (await Promise.all([...probes, probeKnowledge(host)])).flat();
}
