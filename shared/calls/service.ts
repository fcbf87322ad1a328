import type { Result } from "../errors/result.ts";
import type { Credential, KeyRecord } from "../identity/credentials.ts";
import type { JsonObject } from "../json/canonical.ts";
import type { Envelope } from "../platform/envelope.ts";
import { bindingName } from "../platform/settings.ts";
import type { Interface, Risk } from "../policy/policy.ts";
import type { ToolDefinition } from "../tools/connector.ts";
import type { Acceptance, ToolChange, ToolReport } from "../tools/review.ts";
import type { Approval } from "./approval.ts";
import type { OwnerDecision, Resolution } from "./call.ts";
import type { Reply } from "./reply.ts";

export interface ListedTool extends ToolDefinition {
  risk: Risk;
}

/** Why a Ledger may be stopped: by the owner, for a lost phone, or while new code is deployed. */
export interface Stops {
  paused: boolean;
  locked: boolean;
  held: boolean;
}

export interface LedgerStatus extends Stops {
  workload: string;
  revision: string;
  pending: number;
  running: number;
  unknown: number;
}

export interface ApprovalDetail {
  approval: Approval;
  /** JSON text. It is absent once retention has removed it. */
  arguments?: string;
  purpose: string;
  /** What the tool's `prepare` wrote for the owner. */
  sentence?: string;
  preview?: string;
  result?: string;
  /** Why it ended without a result, in words. */
  message?: string;
}

export interface DecisionRequest {
  approval_id: string;
  decision: OwnerDecision;
  via: Interface;
}

export interface KeyRequest {
  kind: Credential["kind"];
  certificate?: string;
  lifetimeMs?: number;
  /** For a rotation: the key that this one replaces, and for how long both work. */
  replaces?: { key_id: string; overlapMs: number };
}

/** One try at an upstream. A refusal's `reason` tells unreachable from wrong credential. */
export interface Probe {
  /** Such as `ody/home`. */
  name: string;
  /** The entry of `components` that pins it. */
  component: string;
  result: Result<{ version?: string }>;
}

/** Heimdall's `ChannelDesk` entrypoint: what the owner can do from a phone. */
export interface ChannelDeskService {
  /** Open and recent, newest first. */
  approvals(request: Envelope): Promise<Approval[]>;
  decide(request: Envelope<DecisionRequest>): Promise<Result<Approval>>;
  pause(request: Envelope): Promise<void>;
  status(request: Envelope): Promise<LedgerStatus>;
}

/** Heimdall's `ConsoleDesk` entrypoint. */
export interface ConsoleDeskService extends ChannelDeskService {
  detail(request: Envelope<string>): Promise<ApprovalDetail | null>;
  resolve(request: Envelope<{ id: string; resolution: Resolution }>): Promise<Result<Approval>>;
  setStops(request: Envelope<Partial<Stops>>): Promise<Result>;
  /** Runs a tool as this workload. Asking is itself the owner's approval. */
  ownerCall(request: Envelope<{ tool: string; arguments: JsonObject }>): Promise<Reply>;
  tools(request: Envelope): Promise<ListedTool[]>;
  /** Every entry and how it stands. This asks the upstreams. */
  toolReport(request: Envelope): Promise<ToolReport[]>;
  toolChanges(request: Envelope): Promise<ToolChange[]>;
  acceptTool(request: Envelope<Acceptance>): Promise<Result>;
  issueKey(request: Envelope<KeyRequest>): Promise<Result<Omit<Credential, "url">>>;
  keys(request: Envelope): Promise<KeyRecord[]>;
  revokeKey(request: Envelope<string>): Promise<boolean>;
}

/** Core's `Announcements` entrypoint, bound as `ANNOUNCEMENTS` wherever the owner can be messaged. */
export interface AnnouncementsService {
  /** A call that the owner knows of, or must, has reached this state. It may arrive twice, or out of order. */
  announce(request: Envelope<Approval>): Promise<void>;
}

/** The `Probes` entrypoint of a Worker with upstreams. It only reads, and works while capabilities are off. */
export interface ProbesService {
  probe(request: Envelope): Promise<Probe[]>;
}

export function probesBinding(worker: string): string {
  return bindingName("PROBES", worker);
}
