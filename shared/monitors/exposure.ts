import { HOUR_MS, MINUTE_MS } from "../platform/time.ts";
import type { Memory } from "../tools/connector.ts";

const KEY = "capture-read-at";

/** Longer than an agent's turn, so it covers whatever is written with the capture still in view. */
const EXPOSURE_MS = HOUR_MS;

/** In the workload's own Ledger. Paging through a capture writes it once, not once for each page. */
export function noteCaptureRead(memory: Memory, nowMs: number): void {
  if (nowMs - (memory.get<number>(KEY) ?? 0) > MINUTE_MS) memory.set(KEY, nowMs);
}

/** A hostile page can tell its reader to name another source, so the provenance that a model gives is not enough. */
export function hasReadCaptureLately(memory: Memory, nowMs: number): boolean {
  return nowMs - (memory.get<number>(KEY) ?? 0) < EXPOSURE_MS;
}
