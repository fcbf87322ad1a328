import { existsSync, readFileSync } from "node:fs";
import { CliError } from "../command.ts";
import { statePath } from "../files.ts";
import { ConsoleClient } from "./console-client.ts";

/** `DIR/.pantheon/local.json`: how to reach the stack that `dev` is running. */
export interface LocalFile {
  console: { url: string; token: string };
  channels?: { url: string; signal_webhook?: string; chat_key?: string; affine_key?: string };
  workloads: Record<string, { url: string; token: string }>;
}

export function localFilePath(dir: string): string {
  return statePath(dir, "local.json");
}

export function requireStack(dir: string): LocalFile {
  if (!existsSync(localFilePath(dir)))
    throw new CliError(`This command needs a running stack. Start \`pantheon dev\` for ${dir} first.`);
  return JSON.parse(readFileSync(localFilePath(dir), "utf8"));
}

export function consoleAt({ url, token }: LocalFile["console"]): ConsoleClient {
  return new ConsoleClient(url, { authorization: `Bearer ${token}` });
}

export function localConsole(dir: string): ConsoleClient {
  return consoleAt(requireStack(dir).console);
}
