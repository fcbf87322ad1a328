import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { type ParseError, parse as parseJson, printParseErrorCode } from "jsonc-parser";
import { parseDocument } from "yaml";
import * as z from "zod";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { validate } from "../../shared/errors/validate.ts";
import { isObject } from "../../shared/json/canonical.ts";
import { CliError } from "../command.ts";
import { readEnvFile } from "../deployment/keys.ts";
import { readText } from "../files.ts";

/** Claude and Cursor, Hermes, and VS Code. */
const SERVER_KEYS = ["mcpServers", "mcp_servers", "servers"];

/** Clients run a project's servers in the project, and keep their file one folder below it. */
const CLIENT_FOLDERS = [".cursor", ".vscode"];

const Text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const Texts = z.record(
  z.string(),
  Text.nullable().transform((text) => text ?? ""),
);
const Names = z.union([z.array(Text), Text.transform((name) => [name])]);
const Switch = Text.pipe(z.stringbool());

const ServerEntry = z.object({
  url: z.string().nullish(),
  serverUrl: z.string().nullish(),
  headers: Texts.nullish(),
  command: z.string().nullish(),
  args: z.array(Text).nullish(),
  env: Texts.nullish(),
  envFile: z.string().nullish(),
  cwd: z.string().nullish(),
  enabled: Switch.nullish(),
  disabled: Switch.nullish(),
  disabledTools: Names.nullish(),
  tools: z.object({ include: Names.nullish(), exclude: Names.nullish() }).nullish(),
});

/** A value with its variables filled in. One that came from a variable was kept out of the file on purpose. */
export interface Value {
  text: string;
  fromVariable: boolean;
}

export interface ClientServer {
  url?: Value;
  headers: Record<string, Value>;
  command?: string;
  args: Value[];
  env: Record<string, Value>;
  cwd: string;
  /** The user's own choice among its tools. Both may hold `*`. */
  include?: string[];
  exclude: string[];
}

function parse(text: string, file: string): unknown {
  const lineAt = (offset: number): number => text.slice(0, offset).split("\n").length;
  if (/\.ya?ml$/i.test(file)) {
    const document = parseDocument(text, { merge: true, prettyErrors: false });
    const [error] = document.errors;
    if (error)
      throw new CliError(`${file}:${lineAt(error.pos[0])}: this is not valid YAML. ${error.message}.`);
    // As typed: YAML would turn the version 1.10 into 1.1, and the code 007 into 7.
    return parseDocument(text, {
      merge: true,
      schema: "failsafe",
      customTags: ["null"],
      logLevel: "silent",
    }).toJS();
  }
  const errors: ParseError[] = [];
  const value = parseJson(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error)
    throw new CliError(
      `${file}:${lineAt(error.offset)}: this is not valid JSON (${printParseErrorCode(error.error)}).`,
    );
  return value;
}

const skip = (why: string, reason = "unusable"): Result<never> => refuse("validation_failed", reason, why);

function serverOf(
  entry: unknown,
  folder: string,
  variables: Record<string, string | undefined>,
): Result<ClientServer> {
  const parsed = validate(ServerEntry, entry);
  if (!parsed.ok) return parsed;
  const {
    url = parsed.value.serverUrl,
    headers,
    command,
    args,
    env,
    envFile,
    cwd,
    tools,
    ...switches
  } = parsed.value;
  if (switches.enabled === false || switches.disabled)
    return skip("It is turned off in the file.", "turned_off");
  if (!url && !command) return skip("It has neither a url nor a command.");

  const places: Record<string, string> = {
    workspaceFolder: folder,
    workspaceFolderBasename: basename(folder),
    userHome: homedir(),
    HOME: homedir(),
    pathSeparator: sep,
    "/": sep,
  };
  const unset = new Set<string>();
  const filled = (written: string): Value => {
    let fromVariable = false;
    const text = written.replace(
      /\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}/g,
      (_whole, name: string, fallback?: string) => {
        if (Object.hasOwn(places, name)) return places[name] ?? "";
        const value = (Object.hasOwn(variables, name) && variables[name]) || fallback;
        if (value === undefined) unset.add(name);
        fromVariable = true;
        return value ?? "";
      },
    );
    return { text, fromVariable };
  };
  const allFilled = (record: Record<string, string | undefined>): Record<string, Value> =>
    Object.fromEntries(Object.entries(record).map(([name, text = ""]) => [name, filled(text)]));

  const envPath = envFile && resolve(folder, filled(envFile).text);
  if (envPath && !existsSync(envPath)) return skip(`Its envFile, ${envPath}, does not exist.`);
  const server = {
    url: url ? filled(url.trim()) : undefined,
    headers: allFilled(headers ?? {}),
    command: command && !url ? filled(command.trim()).text : undefined,
    args: (args ?? []).map(filled),
    env: allFilled({ ...(envPath && readEnvFile(envPath)), ...env }),
    cwd: resolve(folder, filled(cwd ?? ".").text),
    include: tools?.include ?? undefined,
    exclude: [...(tools?.exclude ?? []), ...(switches.disabledTools ?? [])],
  };
  const [garbled] = Object.entries(server.headers).find(([, { text }]) => /[^\t -~\u00a0]/.test(text)) ?? [];
  if (garbled) return skip(`Its header ${garbled} holds a character that HTTP cannot carry.`);
  return unset.size > 0
    ? skip(`It needs ${[...unset].join(", ")}. Set that in the environment, and import again.`)
    : ok(server);
}

/** The servers in an MCP client's configuration, by name; or for each, why it cannot be taken. */
export function readClientFile(file: string): Map<string, Result<ClientServer>> {
  if (!existsSync(file)) throw new CliError(`There is no ${file}.`);
  const root = parse(readText(file).replace(/\r\n?/g, "\n"), file);
  const servers = SERVER_KEYS.map((key) => isObject(root) && root[key]).find(isObject);
  if (!servers)
    throw new CliError(`${file} lists no MCP servers. They belong under one of: ${SERVER_KEYS.join(", ")}.`);

  const beside = dirname(resolve(file));
  const folder = CLIENT_FOLDERS.includes(basename(beside)) ? dirname(beside) : beside;
  // Hermes keeps the values of its variables in a file beside its configuration.
  const variables = { ...readEnvFile(join(beside, ".env")), ...process.env };
  return new Map(Object.entries(servers).map(([name, entry]) => [name, serverOf(entry, folder, variables)]));
}
