import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import { timestamp } from "../platform/time.ts";
import { type ChainHead, follows, NO_MANIFEST, Sha256, type TranscriptManifest } from "./chain.ts";

/** However often it is renewed, a lease ends this many of its own lengths after it was granted. */
export const MAX_LEASE_TERMS = 4;

export const Checkpoint = z.strictObject({
  schema: z.literal("pantheon.muninn-checkpoint.v1"),
  committed_sequence: z.int().nonnegative(),
  committed_manifest_hash: Sha256,
  lease_reference: z.string().nullable(),
  last_success_at: z.iso.datetime().nullable(),
});
export type Checkpoint = z.infer<typeof Checkpoint>;

interface Lease {
  reference: string;
  workload: string;
  /** The call that took it. Heimdall sends that call again after a crash. */
  callId: string;
  grantedAtMs: number;
  expiresAtMs: number;
}

export interface HandoffState {
  checkpoint: Checkpoint;
  /** Always on the manifest after the checkpoint. */
  lease: Lease | null;
}

export const FIRST_HANDOFF: HandoffState = {
  checkpoint: {
    schema: "pantheon.muninn-checkpoint.v1",
    committed_sequence: 0,
    committed_manifest_hash: NO_MANIFEST,
    lease_reference: null,
    last_success_at: null,
  },
  lease: null,
};

export interface LeaseRequest {
  callId: string;
  /** The lease to renew. */
  lease_reference?: string;
}

export interface CommitRequest {
  lease_reference: string;
  sequence: number;
  manifest_hash: string;
}

/** Who asks and when, and the manifest after the checkpoint if there is one. */
export interface Moment {
  workload: string;
  nowMs: number;
  next: TranscriptManifest | undefined;
}

const STALE_LEASE = refuse(
  "conflict",
  "stale_lease",
  "That lease has ended, or is not yours. Nothing changed. Take a new one with transcripts.lease.",
);

export function liveLease({ lease }: HandoffState, nowMs: number): Lease | undefined {
  return lease && nowMs < lease.expiresAtMs ? lease : undefined;
}

function heldLease(state: HandoffState, reference: string, { workload, nowMs }: Moment): Lease | undefined {
  const live = liveLease(state, nowMs);
  return live?.reference === reference && live.workload === workload ? live : undefined;
}

function headOf({ checkpoint }: HandoffState): ChainHead {
  return { sequence: checkpoint.committed_sequence, manifest_hash: checkpoint.committed_manifest_hash };
}

/** Grants or renews the lease. It is null when no manifest waits. */
export function takeLease(
  state: HandoffState,
  request: LeaseRequest,
  moment: Moment,
  terms: { reference: string; lengthMs: number },
): Result<HandoffState> {
  const { workload, nowMs, next } = moment;
  if (request.lease_reference !== undefined) {
    const held = heldLease(state, request.lease_reference, moment);
    if (!held) return STALE_LEASE;
    const expiresAtMs = Math.min(nowMs + terms.lengthMs, held.grantedAtMs + MAX_LEASE_TERMS * terms.lengthMs);
    return ok({ ...state, lease: { ...held, expiresAtMs } });
  }

  const live = liveLease(state, nowMs);
  if (live?.callId === request.callId && live.workload === workload) return ok(state);
  if (live) {
    const message = `The next manifest is leased until ${timestamp(live.expiresAtMs)}. To renew your own lease, pass its lease_reference.`;
    return refuse("conflict", "already_leased", message);
  }
  if (!next) return ok({ ...state, lease: null });
  if (!follows(next, headOf(state))) {
    const message = `Manifest ${next.sequence} does not match its hash. Restore the deployment from a backup.`;
    return refuse("internal_error", "chain_broken", message);
  }
  const { reference, lengthMs } = terms;
  const lease = {
    reference,
    workload,
    callId: request.callId,
    grantedAtMs: nowMs,
    expiresAtMs: nowMs + lengthMs,
  };
  return ok({ ...state, lease });
}

/** The compare-and-swap. A repeat of the last commit gives the very state that it was given. */
export function commit(state: HandoffState, request: CommitRequest, moment: Moment): Result<HandoffState> {
  const { checkpoint } = state;
  const isRepeat =
    request.sequence === checkpoint.committed_sequence &&
    request.manifest_hash === checkpoint.committed_manifest_hash &&
    request.lease_reference === checkpoint.lease_reference;
  if (isRepeat) return ok(state);

  const expected = checkpoint.committed_sequence + 1;
  if (request.sequence !== expected) {
    const reason = request.sequence > expected ? "skip" : "rewind";
    return refuse("conflict", reason, `Only sequence ${expected} can be committed next. Nothing changed.`);
  }
  if (request.manifest_hash !== moment.next?.manifest_hash) {
    return refuse(
      "conflict",
      "hash_mismatch",
      `That is not the hash of manifest ${expected}. Nothing changed.`,
    );
  }
  if (!heldLease(state, request.lease_reference, moment)) return STALE_LEASE;
  return ok({
    lease: null,
    checkpoint: {
      ...checkpoint,
      committed_sequence: expected,
      committed_manifest_hash: request.manifest_hash,
      lease_reference: request.lease_reference,
      last_success_at: timestamp(moment.nowMs),
    },
  });
}
