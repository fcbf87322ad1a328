import type { Result } from "../errors/result.ts";
import type { Json } from "../json/canonical.ts";
import type { Cause, Envelope } from "../platform/envelope.ts";
import type { Prepared } from "../tools/connector.ts";
import type { MaintenanceSession } from "./maintenance/session.ts";
import type { UpdateProposal } from "./updates/proposal.ts";

export interface ToolRequest {
  tool: string;
  input: unknown;
}

export interface ToolDispatch extends ToolRequest {
  callId: string;
  facts: Json;
}

/** The broker's `BrokerTools` entrypoint, which a Heimdall binds as `BROKER`. */
export interface BrokerToolsService {
  prepare(request: Envelope<ToolRequest>): Promise<Result<Prepared>>;
  run(request: Envelope<ToolDispatch>): Promise<Result<object>>;
}

/** Who asks, as the binding says, and in the course of which call. */
export interface Asker {
  workload: string;
  cause: Cause;
}

export interface BrokerCall extends Asker {
  callId: string;
  /** What `prepare` found, and so what the owner approved. */
  facts: Json;
}

/** The broker's half of one tool. */
export interface Operation<Input> {
  prepare?(input: Input, asker: Asker): Promise<Result<Prepared>>;
  run(input: Input, call: BrokerCall): Result<object> | Promise<Result<object>>;
}

export interface UpdatesOverview {
  /** Newest first. */
  proposals: UpdateProposal[];
  moved_pins: Record<string, string>;
}

export interface ProposalDetail {
  proposal: UpdateProposal;
  notes: string;
}

export interface SessionDetail {
  session: MaintenanceSession;
  changes: { path: string; patch: string }[];
}

/** The broker's `BrokerDesk` entrypoint, which the console binds as `BROKER`. It can start nothing. */
export interface BrokerDeskService {
  updates(request: Envelope): Promise<UpdatesOverview>;
  /** The moved pins that Komodo still has. */
  standingPins(request: Envelope): Promise<Record<string, string>>;
  proposal(request: Envelope<string>): Promise<Result<ProposalDetail>>;
  acknowledge(request: Envelope<string>): Promise<Result<UpdateProposal>>;
  sessions(request: Envelope): Promise<MaintenanceSession[]>;
  session(request: Envelope<string>): Promise<Result<SessionDetail>>;
  revoke(request: Envelope<string>): Promise<Result<MaintenanceSession>>;
}
