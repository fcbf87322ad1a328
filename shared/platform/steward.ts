import type { Envelope } from "./envelope.ts";

/** The `Steward` entrypoint of a Worker with state. Only the console is bound to it. */
export interface StewardService {
  flushAudit(request: Envelope): Promise<void>;
}

export function stewardBinding(worker: string): string {
  return `STEWARD_${worker.toUpperCase().replaceAll("-", "_")}`;
}
