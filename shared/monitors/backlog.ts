import type { Envelope } from "../platform/envelope.ts";

/** The part of the `CAPTURES` binding that Muninn's schedule uses. */
export interface CaptureBacklogService {
  /** The events that the calling workload has not pulled yet. */
  backlog(request: Envelope): Promise<{ count: number; oldest_event_id: string | null }>;
}
