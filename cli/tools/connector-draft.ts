import { isAbsolute, relative } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import type * as z from "zod";
import type { Connector, ProgramValue } from "../../shared/manifest/workloads.ts";
import type { ClientServer, Value } from "./client-file.ts";

export type ConnectorInput = z.input<typeof Connector>;

/** Stores a value as a secret, and gives the name that it got. */
type KeepSecret = (label: string, value: string) => string;

/** The protocol sets these itself. */
const PROTOCOL_HEADERS = ["accept", "content-type", "mcp-protocol-version"];

const SECRET_WORD =
  /key|token|secret|passw|(^|[_-])(pass|pwd|pw|pin|pat|dsn)($|[_-])|credential|auth|cookie|bearer/i;

/** A long run of letters with digits among them, as keys are made. */
const KEY_LIKE = /(?=[\w+=-]{16})(?=[\w+=-]*\d)(?=[\w+=-]*[a-z])(?<![\w+=-])[\w+=-]*?[a-z\d]{12}/i;

function holdsCredential(text: string): boolean {
  const address = URL.parse(text.replace(/^--?[\w-]+=/, ""));
  if (address?.host && (address.password || address.username || address.search)) return true;
  const isPath = /^(~|\.{0,2})\//.test(text);
  return !isPath && (KEY_LIKE.test(text) || SECRET_WORD.test(/^([^=:/]*)[=:]\s*\S/.exec(text)?.[1] ?? ""));
}

/** What can be seen to be a setting: a switch, a number, a short word, a path or a bare address. */
function isSetting(text: string): boolean {
  return /^([a-z.,_-]{0,12}|[A-Z_]{1,12}|[\d.:]{1,15}|(~|\.{0,2})\/.*|https?:\/\/[^?@]*|[A-Z]\w+\/[A-Z]\w+)$/.test(
    text,
  );
}

/** A variable is a secret unless it is plainly a setting. A secret is also removed from results, so a path must not be one. */
function variableOf(name: string, { text }: Value, keep: KeepSecret): ProgramValue {
  const isNamedSecret = SECRET_WORD.test(name) && !/^(true|false|(~|\.{0,2})\/.*)?$/.test(text);
  return isNamedSecret || !isSetting(text) || holdsCredential(text) ? { secret: keep(name, text) } : text;
}

function argumentOf(
  { text, fromVariable }: Value,
  index: number,
  args: Value[],
  keep: KeepSecret,
): ProgramValue {
  const flag = /^--?[\w-]+$/.exec(args[index - 1]?.text ?? "")?.[0] ?? "";
  const followsSecretFlag = SECRET_WORD.test(flag) && !/^(--|(~|\.{0,2})\/|$)/.test(text);
  const isSecret = followsSecretFlag || holdsCredential(text) || (fromVariable && !isSetting(text));
  return isSecret ? { secret: keep(followsSecretFlag ? flag : `ARG_${index + 1}`, text) } : text;
}

function programDraft(
  { command, args, env, cwd }: ClientServer,
  dir: string,
  keep: KeepSecret,
): ConnectorInput {
  const variables = Object.entries(env).map(([name, value]) => [name, variableOf(name, value, keep)]);
  const inside = relative(dir, cwd);
  return {
    type: "mcp",
    command,
    ...(args.length > 0 && { args: args.map((value, index) => argumentOf(value, index, args, keep)) }),
    ...(variables.length > 0 && { env: Object.fromEntries(variables) }),
    ...(inside !== "" && { cwd: inside.startsWith("..") || isAbsolute(inside) ? cwd : inside }),
  };
}

function addressDraft(written: Value, headers: ClientServer["headers"], keep: KeepSecret): ConnectorInput {
  const address = URL.parse(written.text);
  if (!address?.host) return { type: "mcp", url: "" };
  const { origin, pathname, search, username, password } = address;
  const pathIsSecret =
    search !== "" ||
    KEY_LIKE.test(pathname) ||
    (written.fromVariable && !/^(\/(api|mcp|sse|v\d+)?)*$/.test(pathname));
  const draft: ConnectorInput = pathIsSecret
    ? { type: "mcp", url: origin, secret_path: keep("PATH", pathname + search) }
    : { type: "mcp", url: origin + pathname };

  const sent = Object.entries(headers).map(([name, { text }]) => [name, text.trim()] as const);
  if (username) {
    const pair = Buffer.from(percentDecoded(`${username}:${password}`)).toString("base64");
    sent.unshift(["Authorization", `Basic ${pair}`]);
  }
  for (const [name, text] of sent) {
    if (text === "" || PROTOCOL_HEADERS.includes(name.toLowerCase())) continue;
    const token = name.toLowerCase() === "authorization" && /^bearer\s+(\S+)$/i.exec(text)?.[1];
    if (token) draft.secret = keep("TOKEN", token);
    else draft.headers = { ...draft.headers, [name]: keep(name, text) };
  }
  return draft;
}

/** The manifest entry for a client's server, with every credential moved out through `keep`. */
export function connectorDraft(server: ClientServer, dir: string, keep: KeepSecret): ConnectorInput {
  return server.url ? addressDraft(server.url, server.headers, keep) : programDraft(server, dir, keep);
}
