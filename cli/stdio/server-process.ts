import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { isObject } from "../../shared/json/canonical.ts";
import { answerTo, MAX_REPLY_BYTES, type Message } from "../../shared/mcp/exchange.ts";
import { LIST_CHANGED } from "../../shared/mcp/wire.ts";
import { SECOND_MS, within } from "../../shared/platform/time.ts";

/** All that a server gets of our own environment. The rest may hold other workloads' secrets. */
const INHERITED = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"];

/** Well above the largest reply, so that one that is too large can still be matched to its request. */
const MAX_LINE_BYTES = 8 * MAX_REPLY_BYTES;
const EXIT_GRACE_MS = 2 * SECOND_MS;

export interface Program {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

interface Listeners {
  onListChanged(line: string): void;
  /** What the server writes to standard error, and how it ended. */
  log(line: string): void;
}

/** A line that passes the limit is dropped whole. */
function eachLine(stream: Readable, onLine: (line: string) => void): void {
  let parts: Buffer[] = [];
  let size = 0;
  stream.on("data", (chunk: Buffer) => {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(0x0a, start);
      const part = chunk.subarray(start, newline === -1 ? undefined : newline);
      size += part.length;
      if (size <= MAX_LINE_BYTES) parts.push(part);
      if (newline === -1) return;
      if (size <= MAX_LINE_BYTES) onLine(Buffer.concat(parts).toString().trim());
      [parts, size, start] = [[], 0, newline + 1];
    }
  });
}

const running = new Set<ServerProcess>();
process.once("exit", () => {
  for (const server of running) server.signal("SIGTERM");
});

/** One run of a stdio MCP server. Messages pass as the text that they came in, so numbers keep their digits. */
export class ServerProcess {
  readonly ended: Promise<void>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #listeners: Listeners;
  readonly #waiting = new Map<unknown, (line: string | undefined) => void>();
  #isStopping = false;

  constructor({ command, args, cwd, env }: Program, listeners: Listeners) {
    const inherited = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
    // In a process group of its own, so that stopping `npx` also stops what it started.
    this.#child = spawn(command, args, {
      cwd,
      env: { ...inherited, ...env } as NodeJS.ProcessEnv,
      detached: true,
    });
    this.#listeners = listeners;
    running.add(this);
    this.#child.stdin.on("error", () => {});
    eachLine(this.#child.stdout, (line) => this.#hear(line));
    eachLine(this.#child.stderr, (line) => line && listeners.log(line));
    // What it left behind could hold the pipes open, and `close` would never come.
    this.#child.once("exit", () => this.signal("SIGKILL"));
    this.ended = once(this.#child, "close")
      .then(([code, signal]) => `It ended with ${signal ?? `status ${code}`}.`)
      .catch(
        (error) =>
          `It could not be started: ${error.code === "ENOENT" ? `there is no ${command}, or no folder ${cwd}` : error.code}.`,
      )
      .then((how) => {
        running.delete(this);
        if (!this.#isStopping) listeners.log(how);
        for (const settle of this.#waiting.values()) settle(undefined);
      });
  }

  get isAlive(): boolean {
    return running.has(this);
  }

  write(line: string): void {
    this.#child.stdin.write(`${line}\n`);
  }

  tell(message: Message): void {
    this.write(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  /** The reply's text, or nothing if the server ends or the time runs out first. */
  async ask(id: unknown, line: string, timeoutMs: number): Promise<string | undefined> {
    const reply = new Promise<string | undefined>((resolve) => this.#waiting.set(id, resolve));
    this.write(line);
    const text = await within(timeoutMs, reply);
    this.#waiting.delete(id);
    return text;
  }

  signal(signal: NodeJS.Signals): void {
    try {
      if (this.#child.pid && this.isAlive) process.kill(-this.#child.pid, signal);
    } catch {
      // Nothing is left of its group.
    }
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#child.stdin.end();
    this.signal("SIGTERM");
    await within(EXIT_GRACE_MS, this.ended);
    this.signal("SIGKILL");
  }

  #hear(line: string): void {
    let parsed: unknown;
    try {
      parsed = JSON.parse(line);
    } catch {
      // Some servers print a banner where only messages belong.
      return;
    }
    for (const message of [parsed].flat().filter(isObject)) {
      if (message.method === undefined) this.#waiting.get(message.id)?.(line);
      else if (message.id !== undefined) this.tell(answerTo(message));
      else if (message.method === LIST_CHANGED) this.#listeners.onListChanged(JSON.stringify(message));
    }
  }
}
