import ipaddr from "ipaddr.js";
import type { MonitorDefinition } from "./monitor.ts";

const PRIVATE_SUFFIX = /\.(localhost|localdomain|local|internal|intranet|lan|home|corp|arpa|onion)$/;

/** All public IPv6 addresses. ipaddr.js alone calls some outside it, such as `::a00:1`, unicast. */
const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");

/** The URL parser has already turned every other spelling of an address into the usual one. */
function ipOf({ hostname }: URL): ipaddr.IPv4 | ipaddr.IPv6 | undefined {
  const host = hostname.replace(/^\[|\]$/g, "");
  return ipaddr.isValid(host) ? ipaddr.parse(host) : undefined;
}

/** All that the URL itself can tell. A public name that resolves to a private address is stopped by the runtime. */
export function isPublic(url: URL): boolean {
  if (!["http:", "https:"].includes(url.protocol) || url.username || url.password) return false;
  const ip = ipOf(url);
  if (ip) return ip.range() === "unicast" && (ip.kind() === "ipv4" || ip.match(GLOBAL_UNICAST));
  const labels = url.hostname.split(".").filter(Boolean);
  return labels.length > 1 && !PRIVATE_SUFFIX.test(labels.join("."));
}

export function mayFetch(url: URL, allowedOrigins: string[]): boolean {
  return (
    isPublic(url) ||
    (allowedOrigins.includes(`${url.protocol}//${url.host}`) && !url.username && !url.password)
  );
}

/** Whether the monitor's owner approved this step: a host that they named, and never from https to http. */
export function isApprovedRedirect(
  { source, redirect_hosts }: Pick<MonitorDefinition, "source" | "redirect_hosts">,
  from: URL,
  to: URL,
): boolean {
  if (from.protocol === "https:" && to.protocol !== "https:") return false;
  return [new URL(source).host, ...redirect_hosts].includes(to.host);
}

/** The origin that `--allow-source HOST:PORT` names, if it is one. Link-local addresses hold cloud metadata. */
export function allowedOriginOf(hostAndPort: string): string | undefined {
  const url = /^([\w.-]+|\[[\da-f:.]+\]):[1-9]\d*$/i.test(hostAndPort) && URL.parse(`http://${hostAndPort}`);
  if (!url) return undefined;
  const range = ipOf(url)?.range() ?? "unicast";
  return ["loopback", "private", "uniqueLocal", "carrierGradeNat", "unicast"].includes(range)
    ? url.origin
    : undefined;
}
