import * as z from "zod";
import { hashJson, sha256 } from "../crypto/hash.ts";
import { UNTRUSTED } from "../knowledge/conventions.ts";
import { timestamp } from "../platform/time.ts";
import type { MonitorDefinition } from "./monitor.ts";

const ID_LENGTH = 32;
const CaptureId = z.string().regex(/^cap_[\da-f]{32}$/);

/** Strict and narrow, so that nothing a source wrote can travel in it. */
export const CaptureReady = z.strictObject({
  schema: z.literal("pantheon.capture-ready.v1"),
  event_id: z.string().regex(/^cev_[\da-f]{32}$/),
  capture_id: CaptureId,
  monitor_id: z.string().regex(/^[a-z][a-z0-9-]{0,29}$/),
  captured_at: z.iso.datetime(),
  content_hash: z.string().regex(/^[\da-f]{64}$/),
  media_type: z.string().regex(/^(text|application)\/[a-z+]{1,12}$/),
  classification: z.literal(UNTRUSTED),
  prior_capture_id: CaptureId.optional(),
});
export type CaptureReady = z.infer<typeof CaptureReady>;

export type Capture = {
  capture_id: string;
  event_id: string;
  monitor_id: string;
  source: string;
  captured_at: string;
  media_type: string;
  /** Of the normalised text, and of the bytes as served. */
  content_hash: string;
  raw_hash: string;
  raw_bytes: number;
  prior_capture_id: string | null;
  prior_capture_hash: string | null;
  /** Of all the fields above but the two ids, which derive from it. */
  capture_hash: string;
};

export interface Content {
  bytes: Uint8Array;
  text: string;
  mediaType: string;
}

export function newCapture(
  { monitor_id, source }: Pick<MonitorDefinition, "monitor_id" | "source">,
  { bytes, text, mediaType }: Content,
  prior: Capture | undefined,
  nowMs: number,
): Capture {
  const facts = {
    monitor_id,
    source,
    captured_at: timestamp(nowMs),
    media_type: mediaType,
    content_hash: sha256(text),
    raw_hash: sha256(bytes),
    raw_bytes: bytes.length,
    prior_capture_id: prior?.capture_id ?? null,
    prior_capture_hash: prior?.capture_hash ?? null,
  };
  const capture_hash = hashJson(facts);
  const id = capture_hash.slice(0, ID_LENGTH);
  return { capture_id: `cap_${id}`, event_id: `cev_${id}`, ...facts, capture_hash };
}

export function eventOf(capture: Capture): CaptureReady {
  const { event_id, capture_id, monitor_id, captured_at, content_hash, media_type, prior_capture_id } =
    capture;
  return {
    schema: "pantheon.capture-ready.v1",
    event_id,
    capture_id,
    monitor_id,
    captured_at,
    content_hash,
    media_type,
    classification: UNTRUSTED,
    ...(prior_capture_id !== null && { prior_capture_id }),
  };
}

interface Judged {
  contentHash: string;
  fingerprints?: string[];
}

/** A feed changes by a new or edited entry. One that merely drops off its end is not news. */
export function hasChanged(baseline: Judged | undefined, latest: Judged): boolean {
  if (!baseline) return true;
  if (!baseline.fingerprints || !latest.fingerprints) return baseline.contentHash !== latest.contentHash;
  const seen = new Set(baseline.fingerprints);
  return latest.fingerprints.some((fingerprint) => !seen.has(fingerprint));
}
