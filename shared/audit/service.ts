import type { Result } from "../errors/result.ts";
import type { Envelope } from "../platform/envelope.ts";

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

/** Core's `AuditReader` entrypoint, for the console. */
export interface AuditReaderService {
  page(request: Envelope<{ after: number }>): Promise<AuditPage>;
  /** The lines of every record that mentions one of these ids. */
  mentioning(request: Envelope<string[]>): Promise<string[]>;
}
