import type { Call } from "../calls/call.ts";
import type { HeimdallSettings } from "../calls/settings.ts";
import type { Refusal, Result } from "../errors/result.ts";
import type { Json, JsonObject } from "../json/canonical.ts";
import type { Cause } from "../platform/envelope.ts";
import type { Bindings } from "../platform/settings.ts";
import type { Risk } from "../policy/policy.ts";

export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: JsonObject;
}

/** What `prepare` found out, without changing anything. */
export interface Prepared {
  /** What the ids in the arguments stand for now. An approval is void if these change. */
  facts: Json;
  /** One sentence of ours for the owner, in place of the list of arguments. */
  summary?: string;
  /** Longer text that the owner should read before deciding, such as a diff. */
  preview?: string;
}

export type Outcome =
  /** The tool answered. `result` is an MCP tool result as JSON text, which keeps its numbers' digits. */
  | { kind: "answered"; result: string; isError: boolean; identity?: string; classification?: string }
  /** It certainly had no effect. */
  | { kind: "refused"; refusal: Refusal }
  /** It was sent, and no answer came that says what happened. */
  | { kind: "lost"; reason: string };

/** Small durable values of one Ledger, such as an upstream's session id. */
export interface Memory {
  get<Value>(key: string): Value | undefined;
  set(key: string, value: unknown): void;
}

export interface PastCall {
  call: Call;
  arguments: JsonObject | undefined;
  result: string | undefined;
}

/** What the Ledger lends to a connector. */
export interface Host {
  settings: HeimdallSettings;
  env: Bindings;
  memory: Memory;
  /** This workload's call with that call id or approval id. It waits up to `waitMs` for an open one to end. */
  history(id: string, waitMs?: number): Promise<PastCall | undefined>;
}

export interface Dispatch {
  /** The same on every attempt at one call, so it serves as an idempotency key. */
  callId: string;
  cause: Cause;
  risk: Risk;
  facts: Json;
}

/** One source of tools. Built-in tools and upstream servers pass through the same pipeline. */
export interface Connector {
  /** Names the connector in approvals and audit records. It is never an address. */
  readonly reference: string;
  /** What it offers now. This contacts the upstream, if there is one. */
  definitions(): Promise<Result<ToolDefinition[]>>;
  /** Shows that a write sent now would arrive, and gives the version that the upstream reports. */
  ping(tool?: string): Promise<Result<{ version?: string }>>;
  prepare?(tool: string, args: JsonObject, cause: Cause): Promise<Result<Prepared>>;
  /** Sends the call once. */
  call(tool: string, args: JsonObject, dispatch: Dispatch): Promise<Outcome>;
}
