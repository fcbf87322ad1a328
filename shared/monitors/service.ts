import type { Result } from "../errors/result.ts";
import type { UNTRUSTED } from "../knowledge/conventions.ts";
import type { Envelope } from "../platform/envelope.ts";
import type { CaptureBacklogService } from "./backlog.ts";
import type { Capture, CaptureReady } from "./capture.ts";
import type { Attempt, Failure } from "./failure.ts";
import type { MonitorDefinition } from "./monitor.ts";
import type { TextPage } from "./paging.ts";
import type { Streak } from "./streak.ts";

export interface RunRequest {
  monitor_id: string;
  /** The same key again gives the capture that it made, and makes no other. */
  idempotencyKey: string;
}

export interface RunAnswer {
  monitor_id: string;
  changed: boolean;
  /** The capture that is now the baseline. */
  capture_id: string;
  /** Only with a change. */
  event_id?: string;
}

export interface EventsAnswer {
  events: CaptureReady[];
  /** The captures among them that this workload has not read. */
  unread: string[];
  more: boolean;
}

export interface ReadRequest {
  capture_id: string;
  offset: number;
  view: "text" | "changes";
}

export interface ReadAnswer
  extends TextPage,
    Pick<Capture, "capture_id" | "monitor_id" | "captured_at" | "content_hash" | "media_type"> {
  classification: typeof UNTRUSTED;
  /** What a draft made from this must say of itself. */
  provenance: { source_type: "capture"; source_id: string };
}

/** The captures Worker's `Captures` entrypoint, bound as `CAPTURES` in a Heimdall. */
export interface CapturesService extends CaptureBacklogService {
  run(request: Envelope<RunRequest>): Promise<Result<RunAnswer>>;
  events(request: Envelope<{ after?: string }>): Promise<Result<EventsAnswer>>;
  read(request: Envelope<ReadRequest>): Promise<Result<ReadAnswer>>;
}

export type FailureNote = Pick<Failure, "stage" | "reason" | "message" | "destination">;

export interface CheckRecord {
  checked_at: string;
  outcome: "changed" | "unchanged" | "failed";
  failure?: FailureNote;
}

export interface MonitorStatus extends MonitorDefinition {
  last_check: CheckRecord | null;
  next_check_at: string | null;
  streak: Streak | null;
  baseline: Pick<Capture, "capture_id" | "captured_at"> | null;
}

/** Whom an event is for, and how far it has got. */
export interface Delivery {
  consumer: string;
  state: "waiting" | "pulled" | "read" | "pushed";
}

export interface DeliveredCapture extends Capture {
  deliveries: Delivery[];
}

export interface MonitorsOverview {
  monitors: MonitorStatus[];
  /** Null without a `capture_webhook`. */
  webhook: { waiting: number; failure: FailureNote | null; streak: Streak | null } | null;
}

export interface MonitorDetail {
  monitor: MonitorStatus;
  /** Both newest first. */
  checks: CheckRecord[];
  captures: DeliveredCapture[];
}

export interface CaptureDetail {
  capture: DeliveredCapture;
  /** The start of each. There are no changes for a first capture, or one whose prior has been pruned. */
  text: TextPage;
  changes: TextPage | null;
}

/** The `MonitorDesk` entrypoint, which only the console is bound to. */
export interface MonitorDeskService {
  overview(request: Envelope): Promise<MonitorsOverview>;
  monitor(request: Envelope<string>): Promise<Result<MonitorDetail>>;
  run(request: Envelope<RunRequest>): Promise<Result<RunAnswer>>;
  capture(request: Envelope<{ capture_id: string; offset: number }>): Promise<Result<CaptureDetail>>;
  raw(request: Envelope<string>): Promise<Result<Uint8Array>>;
}

/** Core's `CaptureWebhook` entrypoint. It sends one event to the one address in the manifest. */
export interface CaptureWebhookService {
  push(request: Envelope<CaptureReady>): Promise<Attempt<null>>;
}
