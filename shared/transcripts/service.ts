import type { ConversationEntry } from "../channels/conversation-map.ts";
import { type Result, refuse } from "../errors/result.ts";
import type { Envelope } from "../platform/envelope.ts";
import type { TranscriptManifest } from "./chain.ts";
import type { Deferral, Gap } from "./deferral.ts";
import type { Checkpoint, CommitRequest, LeaseRequest } from "./handoff.ts";
import type { MessagesRequest, MessagesSlice, SessionsPage } from "./hermes-sessions.ts";
import type { RunStatus } from "./muninn-runs.ts";
import type { Run } from "./schedule.ts";
import type { RunKind } from "./settings.ts";

export const TRANSCRIPTS_OFF = refuse(
  "policy_denied",
  "capability_disabled",
  "Transcripts are off. Set `transcripts` in the manifest, then run `pantheon verify transcripts --enable`.",
);

export const SCHEDULES_OFF = refuse(
  "policy_denied",
  "capability_disabled",
  "Muninn's schedules are off. Set `transcripts.schedules` in the manifest, then run `pantheon verify muninn-schedules --enable`.",
);

/** What one pass did. All but `published` and `gaps` count conversations. */
export interface PassReport {
  listed: number;
  /** Those whose messages were read. */
  fetched: number;
  published: number;
  waiting: number;
  deferred: number;
  gaps: number;
  /** Those of an allowed source that belong to someone else. */
  not_owner: number;
  /** Those that Hermes would not give. The next pass tries again. */
  failed: number;
}

export interface Backlog {
  count: number;
  committed_sequence: number;
}

export interface TranscriptStatus {
  checkpoint: Checkpoint;
  backlog: number;
  lease: { workload: string; expires_at: string } | null;
  last_pass: (PassReport & { ended_at: string; error?: string }) | null;
  /** `deferred` and `gaps` are cut off after the newest few hundred. */
  deferred_count: number;
  deferred: Deferral[];
  gaps: Gap[];
}

export interface LeaseAnswer {
  lease_reference: string | null;
  expires_at: string | null;
  manifest: TranscriptManifest | null;
}

export interface DropRequest {
  deferral_id: string;
  what: "message" | "window";
}

/** Core's `HermesReader` entrypoint, bound as `HERMES` in the transcripts Worker alone. */
export interface HermesReaderService {
  conversations(request: Envelope): Promise<ConversationEntry[]>;
  sessions(request: Envelope<{ offset: number }>): Promise<Result<SessionsPage>>;
  messages(request: Envelope<MessagesRequest>): Promise<Result<MessagesSlice>>;
}

/** Core's `MuninnRuns` entrypoint, bound as `MUNINN` in Muninn's Heimdall alone. It takes no text. */
export interface MuninnRunsService {
  /** Gives Hermes' id for the run. Any refusal but `outcome_unknown` means that none started. */
  start(request: Envelope<RunKind>): Promise<Result<string>>;
  status(request: Envelope<string>): Promise<Result<RunStatus>>;
  stop(request: Envelope<string>): Promise<void>;
}

/** The `Handoff` entrypoint, bound as `TRANSCRIPTS` in each Heimdall that lists the tools. */
export interface HandoffService {
  ping(request: Envelope): Promise<Result>;
  lease(request: Envelope<LeaseRequest>): Promise<Result<LeaseAnswer>>;
  /** Gives the window's JSON text. */
  read(request: Envelope<string>): Promise<Result<string>>;
  commit(request: Envelope<CommitRequest>): Promise<Result<Checkpoint>>;
}

/** The `Exporter` entrypoint, bound as `EXPORTER` in Muninn's Heimdall. It cannot name a canary. */
export interface ExporterService {
  export(request: Envelope): Promise<Result<PassReport>>;
  backlog(request: Envelope): Promise<Backlog>;
}

/** The `TranscriptDesk` entrypoint, for the console. It gives no conversation's text. */
export interface TranscriptDeskService {
  export(request: Envelope<{ canary?: string }>): Promise<Result<PassReport>>;
  status(request: Envelope): Promise<TranscriptStatus>;
  deferredCount(request: Envelope): Promise<number>;
  drop(request: Envelope<DropRequest>): Promise<Result<DropRequest>>;
}

/** Heimdall's `ScheduleDesk` entrypoint, for the console. */
export interface ScheduleDeskService {
  /** Newest first. */
  runs(request: Envelope): Promise<Run[]>;
  runNow(request: Envelope<RunKind>): Promise<Result<Run>>;
}
