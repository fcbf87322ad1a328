import type { Cause } from "../../platform/envelope.ts";
import type { Component } from "../settings.ts";
import type { HealthCheck, Target } from "./health.ts";
import type { Pin } from "./pin.ts";
import type { UpdateRequest } from "./proposal.ts";

export const ROLLOUT_STATES = [
  "awaiting-approval",
  "superseded",
  "deploying",
  "rolling-back",
  "succeeded",
  "rolled-back",
  "failed",
  "needs-owner",
] as const;
type RolloutState = (typeof ROLLOUT_STATES)[number];

/** A new release, a merged commit, or one of the two recoveries. */
export const ROLLOUT_KINDS = ["update", "commit", "restart", "redeploy"] as const;
export type RolloutKind = (typeof ROLLOUT_KINDS)[number];

export type Step =
  | "confirm"
  | "backup"
  | "pin"
  | "deploy"
  | "restart"
  | "health"
  | "unpin"
  | "stop"
  | "restore"
  | "redeploy"
  | "recheck";

/** What the current step has found out so far. */
interface Progress {
  /** Time spent trying. Time for which Pantheon itself was down does not count against a step. */
  waitedMs: number;
  /** Set before an execution is sent. Any run of it that Komodo started after `afterTs` is ours. */
  sent?: { afterTs: number; updateId?: string; misses: number };
  /** Since when, in `waitedMs`, the suite has passed, and on which life of the container. */
  steady?: { sinceMs: number; life: string };
}

export interface Rollout {
  id: string;
  kind: RolloutKind;
  /** As it was when proposed, so that an edit of the manifest cannot redirect a rollback. */
  component: Component;
  source: string;
  /** What the stack said then. Anything else there later is drift. */
  observed: Pin;
  from: Target;
  to: Target;
  healthSuite: string;
  notes: string;
  request?: UpdateRequest;
  workload: string;
  cause: Cause;
  callId?: string;
  state: RolloutState;
  /** The current step first. */
  steps: Step[];
  progress: Progress;
  log: { step: Step; passed: boolean; atMs: number; detail: string }[];
  evidence: { health?: HealthCheck[]; recheck?: HealthCheck[] };
  /** The container that ran before. While it still does, the new version has touched no data. */
  containerId?: string;
  isDataUntouched?: boolean;
  problem?: string;
  acknowledged?: boolean;
  createdAtMs: number;
  changedAtMs: number;
}

/** What one look at a step found. `refused` means that the step changed nothing, and never will. */
export type Look =
  { kind: "done"; detail?: string } | { kind: "waiting" | "failed" | "refused"; detail: string };

export function isRunning({ state }: Rollout): boolean {
  return state === "deploying" || state === "rolling-back";
}

export function isRecovery({ kind }: Pick<Rollout, "kind">): boolean {
  return kind === "restart" || kind === "redeploy";
}

function forwardSteps({ kind, component }: Rollout): Step[] {
  if (kind === "restart") return ["confirm", "restart", "health"];
  const savesData = kind !== "redeploy" && component.recovery.backup;
  return ["confirm", ...(savesData ? ["backup" as const] : []), "pin", "deploy", "health"];
}

/** The service is stopped first, so that nothing writes to the data while it is put back. */
function backwardSteps({ component }: Rollout): Step[] {
  return [
    "unpin",
    ...(component.recovery.restore ? (["stop", "restore"] as const) : []),
    "redeploy",
    "recheck",
  ];
}

export function begin(rollout: Rollout, callId: string, cause: Cause, nowMs: number): Rollout {
  return { ...rollout, callId, cause, state: "deploying", steps: forwardSteps(rollout), changedAtMs: nowMs };
}

function afterFailure(rollout: Rollout, step: Step, look: Look): Pick<Rollout, "state" | "steps"> {
  if (rollout.state === "rolling-back") return { state: "needs-owner", steps: [] };
  const hasNothingToUndo = step === "confirm" || step === "backup" || look.kind === "refused";
  if (hasNothingToUndo || isRecovery(rollout)) return { state: "failed", steps: [] };
  return { state: "rolling-back", steps: backwardSteps(rollout) };
}

/** Where a look leaves the rollout. A step that is still waiting at its limit has failed. */
export function advance(rollout: Rollout, look: Look, limitMs: number, nowMs: number): Rollout {
  const [step, ...rest] = rollout.steps;
  if (!step || (look.kind === "waiting" && rollout.progress.waitedMs < limitMs)) return rollout;
  const passed = look.kind === "done";
  const log = [...rollout.log, { step, passed, atMs: nowMs, detail: look.detail ?? "" }];
  const next = { ...rollout, log, progress: { waitedMs: 0 }, changedAtMs: nowMs };
  if (!passed) {
    const problem = `${rollout.problem ? `${rollout.problem} Then the` : "The"} ${step} step failed: ${look.detail.replace(/\.$/, "")}.`;
    return { ...next, ...afterFailure(rollout, step, look), problem };
  }
  if (rest.length > 0) return { ...next, steps: rest };
  return { ...next, steps: [], state: rollout.state === "deploying" ? "succeeded" : "rolled-back" };
}
