import type { ParseArgsOptionsConfig } from "node:util";
import type { Deployment } from "./deployment/deployment.ts";
import type { ConsoleClient } from "./operator/console-client.ts";

/** A failure that the user can act on. Its message is all that is shown. */
export class CliError extends Error {}

export interface Invocation {
  args: string[];
  /** The value of an option that takes one, all values of a repeatable one, and whether a switch is set. */
  option(name: string): string | undefined;
  options(name: string): string[];
  flag(name: string): boolean;
  dir: string;
  environment: string;
  json: boolean;
  /** Writes the command's one result: `value` under --json, and otherwise `text`. */
  print(value: unknown, text: string): void;
  deployment(): Promise<Deployment>;
  /** The running stack's console. It fails with advice if there is none. */
  api(): Promise<ConsoleClient>;
  /** Makes the process exit non-zero after the result is printed. */
  fail(): void;
}

export interface Action {
  /** What follows the command's name. A word in capitals is required, unless it is in brackets. */
  usage: string;
  summary: string;
  options?: ParseArgsOptionsConfig;
  run(invocation: Invocation): Promise<void>;
}

/** The default export of `cli/commands/<name>.ts`: one action, or several under a second word. */
export type Command = Action | { actions: Record<string, Action>; defaultAction?: string };
