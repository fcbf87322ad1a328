import { sha256 } from "../../shared/crypto/hash.ts";
import { MAX_TOOL_NAME_LENGTH, mcpName } from "../../shared/tools/names.ts";

const MAX_CONNECTOR_NAME_LENGTH = 24;

/** `wanted`, or if that is too long or is taken, its start with a mark made from the `original`. */
function unique(
  wanted: string,
  original: string,
  limit: number,
  joint: string,
  isTaken: (name: string) => boolean,
): string {
  let name = wanted;
  for (let attempt = 0; name.length > limit || isTaken(name); attempt++)
    name = `${wanted.slice(0, limit - 5)}${joint}${sha256(`${attempt} ${original}`).slice(0, 4)}`;
  return name;
}

function unaccented(text: string): string {
  return text.normalize("NFKD").replace(/\p{M}/gu, "");
}

export function connectorNameFor(server: string, taken: Set<string>): string {
  const words = unaccented(server)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["server"];
  const wanted = words.join("-").replace(/^(?=\d)/, "mcp-");
  return unique(wanted, server, MAX_CONNECTOR_NAME_LENGTH, "-", (name) => taken.has(name));
}

/** `taken` holds MCP names, because `a.b` and `a_b` are the same tool to a client. */
export function toolNameFor(qualified: string, taken: Set<string>): string {
  const wanted = unaccented(qualified)
    .replace(/[^\w.-]+/g, "_")
    .replace(/^[^A-Za-z0-9]/, "t$&");
  return unique(wanted, qualified, MAX_TOOL_NAME_LENGTH, "_", (name) => taken.has(mcpName(name)));
}

export function secretNameFor(parts: string[], isTaken: (name: string) => boolean): string {
  const wanted = (
    parts
      .join(" ")
      .toUpperCase()
      .match(/[A-Z0-9]+/g) ?? []
  )
    .join("_")
    .replace(/^(?=PANTHEON_)/, "MY_");
  return unique(wanted, parts.join(" "), 64, "_", isTaken);
}
