import type { Result } from "../errors/result.ts";
import type { Envelope } from "../platform/envelope.ts";
import type { History, SearchQuery, Summary, Trace } from "./history.ts";

export interface Shipment {
  stream: string;
  firstSequence: number;
  lines: string[];
}

/** Core's `AuditIntake` entrypoint, bound as `AUDIT` in every Worker that has objects. */
export interface AuditIntakeService {
  /** Gives the last sequence number that the archive now holds for the stream. */
  append(request: Envelope<Shipment>): Promise<Result<number>>;
}

export interface AuditPage {
  text: string;
  next: number | null;
}

/**
 * Core's `AuditReader` entrypoint, bound as `AUDIT_READER` in the console. Records reach core within about a
 * second. Call `flushAudit` first to see all of them.
 */
export interface AuditReaderService {
  /** Newest first, with one entry for each action. */
  search(request: Envelope<SearchQuery>): Promise<History>;
  /** By an event, request, task, call, approval or key id, or a `detail_reference`. */
  trace(request: Envelope<string>): Promise<Trace>;
  summary(request: Envelope<{ sinceMs: number }>): Promise<Summary>;
  page(request: Envelope<{ after: number }>): Promise<AuditPage>;
  /** The lines of every record that mentions one of these ids. */
  mentioning(request: Envelope<string[]>): Promise<string[]>;
}
