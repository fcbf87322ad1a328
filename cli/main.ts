import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { suggest } from "../shared/manifest/suggest.ts";
import { type Action, CliError, type Command, type Invocation } from "./command.ts";
import { VERSION } from "./package.ts";
import { table } from "./terminal.ts";

const COMMON_OPTIONS = {
  dir: { type: "string" },
  env: { type: "string" },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

const COMMAND_NAMES = readdirSync(join(import.meta.dirname, "commands")).map((file) =>
  file.replace(/\.ts$/, ""),
);

// Each command is loaded only when it is asked for, which keeps the small ones quick.
async function load(name: string): Promise<Command> {
  if (!COMMAND_NAMES.includes(name))
    throw new CliError(`There is no command "${name}". ${suggest(name, COMMAND_NAMES)}`);
  return (await import(`./commands/${name}.ts`)).default;
}

async function help(names: string[]): Promise<string> {
  const rows: string[][] = [];
  for (const name of names) {
    const command = await load(name);
    const actions = "actions" in command ? Object.entries(command.actions) : [["", command] as const];
    for (const [word, { usage, summary }] of actions) {
      const line = [name, word, names.length === 1 ? usage : usage.replace(/ ?\[--.*/, "")]
        .filter(Boolean)
        .join(" ");
      rows.push([`  ${line}`, summary]);
    }
  }
  return `Usage: pantheon COMMAND [--dir DIR] [--env NAME] [--json]\n\n${table(rows)}`;
}

function actionOf(
  name: string,
  command: Command,
  word: string | undefined,
): { action: Action; words: string[] } {
  if (!("actions" in command)) return { action: command, words: [name] };
  const known = Object.keys(command.actions);
  const chosen = word ?? command.defaultAction ?? "";
  if (!known.includes(chosen))
    throw new CliError(`"pantheon ${name}" needs a second word. ${suggest(chosen, known)}`);
  return { action: command.actions[chosen] as Action, words: word ? [name, word] : [name] };
}

function checkArity(words: string[], { usage }: Action, args: string[]): void {
  const positional = usage
    .replace(/\[--[^\]]*\]…?|--\S+ \S+/g, "")
    .split(" ")
    .filter(Boolean);
  const required = positional.filter((word) => !word.startsWith("["));
  if (
    args.length < required.length ||
    (args.length > positional.length && !positional.at(-1)?.includes("…"))
  ) {
    throw new CliError(`Usage: pantheon ${words.join(" ")} ${usage}`);
  }
}

function invocationOf(values: Record<string, unknown>, args: string[], defaultDir: string): Invocation {
  const dir = resolve((values.dir as string | undefined) ?? defaultDir);
  const environment = (values.env as string | undefined) ?? "local";
  if (!/^[a-z][a-z0-9-]*$/.test(environment))
    throw new CliError("An environment's name is lower-case letters, digits and hyphens.");
  const json = values.json === true;
  const deployment: Invocation["deployment"] = async () =>
    (await import("./deployment/deployment.ts")).loadDeployment(dir, environment);
  return {
    args,
    dir,
    environment,
    json,
    deployment,
    option: (name) => values[name] as string | undefined,
    options: (name) => (values[name] as string[] | undefined) ?? [],
    flag: (name) => values[name] === true,
    print: (value, text) => console.log(json ? JSON.stringify(value, null, 2) : text),
    api: async () =>
      environment === "local"
        ? (await import("./operator/local-file.ts")).localConsole(dir)
        : (await import("./operator/deployed.ts")).deployedConsole(await deployment()),
    fail: () => {
      process.exitCode = 1;
    },
  };
}

async function run(argv: string[], defaultDir: string): Promise<void> {
  const first = parseArgs({ args: argv, options: COMMON_OPTIONS, strict: false });
  const [name, word] = first.positionals;
  if (name === undefined && first.values.version) return console.log(VERSION);
  if (name === undefined || name === "help") return console.log(await help(word ? [word] : COMMAND_NAMES));
  if (first.values.help) return console.log(await help([name]));

  const { action, words } = actionOf(name, await load(name), word);
  const { values, positionals } = parseArgs({
    args: argv,
    options: { ...COMMON_OPTIONS, ...action.options },
    allowPositionals: true,
  });
  const args = positionals.slice(words.length);
  checkArity(words, action, args);
  await action.run(invocationOf(values, args, defaultDir));
}

export async function main(argv: string[], defaultDir: string): Promise<void> {
  // A reader such as `head` may close the pipe early.
  process.stdout.on("error", () => process.exit());
  try {
    await run(argv, defaultDir);
  } catch (error) {
    // Errors with a code come from Node, about arguments or files, and say enough without a stack.
    const isExpected = error instanceof CliError || (error instanceof Error && "code" in error);
    const message = error instanceof Error ? error.message : String(error);
    console.error(isExpected ? message : error);
    if (argv.includes("--json")) console.log(JSON.stringify({ error: message }));
    process.exit(1);
  }
}
