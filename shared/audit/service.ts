import type { Result } from "../errors/result.ts";
import type { Envelope } from "../platform/envelope.ts";
import type { History, SearchQuery, Summary, Trace } from "./history.ts";
import type { SignedRecord } from "./signature.ts";

export interface Shipment {
  stream: string;
  firstSequence: number;
  lines: string[];
}

/** Why the archive turns a shipment away: it does not continue its stream, or a restore is under way. */
export const BROKEN = "chain_broken";
export const RESTORING = "restoring";

/** Core's `AuditIntake` entrypoint, bound as `AUDIT` in every Worker that has objects. */
export interface AuditIntakeService {
  /** Gives the last sequence number that the archive now holds for the stream. */
  append(request: Envelope<Shipment>): Promise<Result<number>>;
}

/**
 * Core's `AuditReader` entrypoint, bound as `AUDIT_READER` in the console. Records reach core within about a
 * second. Call `flushAudit` first to see all of them.
 */
export interface AuditReaderService {
  /** Newest first, with one entry for each action. */
  search(request: Envelope<SearchQuery>): Promise<History>;
  /** By an event, request, task, call, approval or key id, or a `detail_reference`. The runtime reserves `trace`. */
  traceOf(request: Envelope<string>): Promise<Trace>;
  summary(request: Envelope<{ sinceMs: number }>): Promise<Summary>;
  /** Every record as JSON Lines. The last one signs all the others. */
  export(request: Envelope): Promise<ReadableStream<Uint8Array>>;
}

/** Core's `AuditEpochs` entrypoint, bound as `AUDIT_EPOCHS` in the console, for backup and restore. */
export interface AuditEpochsService {
  /** Records that a backup is being taken, and signs what it will hold. */
  noteBackup(request: Envelope<string>): Promise<SignedRecord>;
  /** The restore that has replaced the archive and is not yet through with the other objects. */
  unfinishedRestore(request: Envelope): Promise<Restore | null>;
  finishRestore(request: Envelope): Promise<void>;
}

export interface Restore {
  backupId: string;
  /** Ends the name of every stream from then on, so that no record of the lost timeline shares a name. */
  epoch: string;
}
