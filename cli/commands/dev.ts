import { isIP } from "node:net";
import { CliError, type Command } from "../command.ts";
import { Gatebook } from "../gates/gatebook.ts";
import { tokenLines } from "../operator/client-lines.ts";
import { localFilePath } from "../operator/local-file.ts";
import { DevServer } from "../stack/dev-server.ts";
import { PORTS_PER_STACK } from "../stack/ports.ts";
import type { Stack } from "../stack/stack.ts";
import { indent, progress, table } from "../terminal.ts";

const DEFAULT_PORT = 8700;
const MAX_PORT = 65_536 - PORTS_PER_STACK;

async function welcome({ local, plan }: Stack, link: string): Promise<string> {
  const workloads = Object.entries(local.workloads);
  const off = (await Gatebook.open(plan.deployment)).statuses().filter(({ enabled }) => !enabled);
  const clientLines = workloads
    .slice(0, 1)
    .flatMap(([name, { url, token }]) => [
      `Connect a client as ${name}.`,
      ...tokenLines({ url, key: token }, false),
    ]);
  return [
    "Pantheon is running. Stop it with Ctrl-C.",
    "",
    "Open the console (this link works once):",
    `  ${link}`,
    "",
    ...clientLines,
    "",
    `Gateways, with their tokens in ${localFilePath(plan.deployment.dir)}:`,
    indent(table(workloads.map(([name, { url }]) => [name, `${url}/mcp`]))),
    ...(local.channels
      ? ["", `Chat apps: ${local.channels.url}/v1. Their keys and Signal's webhook are in the same file.`]
      : []),
    ...(off.length > 0
      ? [
          "",
          "Off:",
          indent(
            table(
              off.map(({ contract, blocked_by, next_command }) => [
                contract,
                blocked_by[0] ?? "",
                next_command ?? "",
              ]),
            ),
          ),
        ]
      : []),
  ].join("\n");
}

export default {
  usage: "[--port N] [--listen ADDRESS] [--allow-source HOST:PORT]…",
  summary: "Run the stack on this machine",
  options: {
    port: { type: "string" },
    listen: { type: "string" },
    "allow-source": { type: "string", multiple: true },
  },
  async run(invocation) {
    const port = Number(invocation.option("port") ?? DEFAULT_PORT);
    const listen = invocation.option("listen");
    if (invocation.environment !== "local") throw new CliError("`dev` runs only the local environment.");
    if (!Number.isInteger(port) || port < 1 || port > MAX_PORT)
      throw new CliError(`--port takes a number from 1 to ${MAX_PORT}.`);
    if (listen !== undefined && (!isIP(listen) || ["0.0.0.0", "::", "127.0.0.1"].includes(listen))) {
      throw new CliError(
        "--listen takes one more IP address of this machine, such as a container bridge's 172.17.0.1.",
      );
    }

    const server = new DevServer({
      stateIn: invocation.dir,
      port,
      listen,
      allowedSources: invocation.options("allow-source"),
      follows: true,
      log: progress,
    });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      // Ahead of Miniflare's own handler, which would exit with a failure code. Exiting ends the runtime too.
      process.prependListener(signal as NodeJS.Signals, () => process.exit(0));
    }
    const stack = await server.start();
    const { url } = await stack.api.post<{ url: string }>("/api/login-link");
    invocation.print({ ...stack.local, login: url }, await welcome(stack, url));
  },
} satisfies Command;
