import type * as z from "zod";
import type { Result } from "../errors/result.ts";
import type { CapabilityName } from "../gates/capabilities.ts";
import type { Cause } from "../platform/envelope.ts";
import type { Decision, Risk } from "../policy/policy.ts";
import type { Dispatch, Host, Prepared } from "./connector.ts";

export interface BuiltInAnswer {
  /** Becomes the result's `structuredContent`. */
  content: object;
  /** The result's content blocks. By default, one with `content` as JSON. */
  blocks?: object[];
  /** Who acted downstream, and how secret the answer is, for the audit record. */
  identity?: string;
  classification?: string;
}

export interface BuiltInTool<Input extends z.ZodType = z.ZodType> {
  name: string;
  description: string;
  input: Input;
  risk: Risk;
  /** By default `allow` for a read and `ask` for the rest. */
  decision?: Decision;
  capability: CapabilityName;
  /** Running it again under the same `callId` has no second effect, so a crash need not end `unknown`. */
  idempotent?: boolean;
  /** Equal calls in a row are each meant to run, so it has no repeat window. */
  repeatable?: boolean;
  /** It settles races itself, so an allowed call is never taken for a repeat of one that is still open. */
  contended?: boolean;
  /** Only the owner calls it, from the console or CLI, as a workload that lists the tool named here. */
  ownerOnlyWith?: string;
  /** Before a write: a refusal means that nothing is sent yet. */
  ping?(host: Host): Promise<Result<unknown>>;
  prepare?(input: z.output<Input>, host: Host, cause: Cause): Promise<Result<Prepared>>;
  /** A refusal promises that nothing happened. Throw, or refuse with `outcome_unknown`, if that is unsure. */
  run(input: z.output<Input>, host: Host, dispatch: Dispatch): Promise<Result<BuiltInAnswer>>;
}

export function builtIn<Input extends z.ZodType>(tool: BuiltInTool<Input>): BuiltInTool {
  return tool;
}
