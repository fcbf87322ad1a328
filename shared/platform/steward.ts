import type { Restore } from "../audit/service.ts";
import type { Result } from "../errors/result.ts";
import type { Envelope } from "./envelope.ts";
import { bindingName } from "./settings.ts";

export interface ObjectAddress {
  /** The Durable Object binding, such as `LEDGER`. */
  binding: string;
  name: string;
}

export interface ObjectState {
  holdsWork: boolean;
  /** The epoch of the last restore that it took part in. */
  restoredIn?: string;
}

export interface Inventory {
  /** Those with state, bottom up. */
  workers: string[];
  objects: (ObjectAddress & ObjectState & { worker: string })[];
  unfinished: Restore | null;
}

export interface Table {
  name: string;
  /** Led by `rowid`, if it has one. */
  columns: string[];
  rows: number;
}

/** An object's database, less the rows. */
export interface Layout {
  /** How many migrations of each family it has had. */
  migrations: Record<string, number>;
  definitions: { type: string; name: string; sql: string }[];
  tables: Table[];
}

export interface Rows {
  /** A JSON array of arrays, in which a BLOB is `{"base64": …}`. */
  text: string;
  count: number;
}

/** What one object does in a backup or a restore. `id` names the run, so that two at once cannot mix. */
export type CopyStep =
  | { step: "freeze"; id: string }
  | { step: "read"; id: string; table: number; offset: number }
  | { step: "stage"; id: string; layout: Layout }
  | { step: "write"; id: string; table: number; text: string }
  | { step: "commit"; id: string; restore: Restore }
  /** For an object that the backup lacks. It keeps its data, and gives up its authority like the rest. */
  | { step: "join"; id: string; restore: Restore }
  | { step: "discard"; id: string };

export interface StoredFile {
  key: string;
  size: number;
  httpMetadata?: { contentType?: string };
  customMetadata?: Record<string, string>;
}

/** The `Steward` entrypoint of a Worker with state. Only the console is bound to it. */
export interface StewardService {
  flushAudit(request: Envelope): Promise<void>;
  objects(request: Envelope): Promise<(ObjectAddress & ObjectState)[]>;
  copy(request: Envelope<ObjectAddress & CopyStep>): Promise<Result<Layout | Rows | null>>;
  files(request: Envelope<{ cursor?: string }>): Promise<{ files: StoredFile[]; cursor?: string }>;
  readFile(request: Envelope<string>): Promise<ReadableStream<Uint8Array> | null>;
  writeFile(request: Envelope<StoredFile & { body: ReadableStream<Uint8Array> }>): Promise<void>;
}

export function stewardBinding(worker: string): string {
  return bindingName("STEWARD", worker);
}
