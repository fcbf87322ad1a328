import * as z from "zod";
import { hashJson } from "../../crypto/hash.ts";
import { ok, type Refusal, type Result, refuse } from "../../errors/result.ts";
import { DAY_MS, SECOND_MS, timestamp } from "../../platform/time.ts";
import type { Prepared } from "../../tools/connector.ts";
import type { Repository } from "../settings.ts";
import { covers, forbidden, pathProblem } from "./paths.ts";

/** How long a proposed scope waits for the owner. */
const PROPOSAL_LIFETIME_MS = DAY_MS;

export const MAX_FILE_BYTES = 256 * 1024;

const ACTIONS = [
  "read-diagnostics",
  "create-branch",
  "write-session-branch",
  "run-approved-tests",
  "open-pull-request",
] as const;
export type Action = (typeof ACTIONS)[number];

const Limits = z.strictObject({
  maximum_actions: z.int().min(1).max(500).default(50),
  maximum_worker_runs: z.int().min(1).max(50).default(10).describe("Commits, since each one starts CI"),
  maximum_runtime_seconds: z.int().min(1).max(28_800).default(3600),
});

export const ScopeRequest = z.strictObject({
  purpose: z.string().min(1).max(300),
  repository: z.string().max(100),
  paths: z.array(z.string()).min(1).max(30).describe("Files, or folders ending in a slash. No wildcards"),
  services: z.array(z.string().max(100)).max(10).default([]).describe("Components whose logs are needed"),
  actions: z
    .array(z.enum(ACTIONS))
    .min(1)
    .max(20)
    .default([...ACTIONS]),
  limits: Limits.prefault({}),
});
export type ScopeRequest = z.output<typeof ScopeRequest>;

export const MaintenanceSession = z.object({
  schema: z.literal("pantheon.maintenance-session.v1"),
  session_id: z.string(),
  owner_id: z.string(),
  requested_by: z.string(),
  purpose: z.string(),
  scope: z.object({
    repositories: z.tuple([z.string()]),
    services: z.array(z.string()),
    branches: z.tuple([z.string()]),
    paths: z.array(z.string()),
    actions: z.array(z.enum(ACTIONS)),
  }),
  limits: Limits,
  created_at: z.string(),
  expires_at: z.string(),
  policy_version: z.string(),
  scope_digest: z.string(),
  state: z.enum(["pending", "active", "completed", "revoked", "failed", "rejected"]),
  ended_by: z.string().optional(),
  used: z.object({ actions: z.int(), worker_runs: z.int() }),
  /** The last commit that the broker itself put on the branch. */
  head: z.string().optional(),
  pull_request: z.object({ number: z.int(), url: z.string() }).optional(),
  merged_commit: z.string().optional(),
  /** The `proposal_id` of the latest deployment of that commit. */
  deployment: z.string().optional(),
});
export type MaintenanceSession = z.infer<typeof MaintenanceSession>;

export function outOfScope(reason: string, why: string): Refusal {
  return refuse("policy_denied", reason, `${why}. Nothing was done.`);
}

/** Whether `path` may be used, given the paths that are on offer. */
export function checkPath(
  path: string,
  access: "read" | "write",
  allowed: string[] | undefined,
  repository: Pick<Repository, "protected">,
): Result {
  const problem = pathProblem(path);
  const named = JSON.stringify(path.slice(0, 300));
  if (problem) return refuse("validation_failed", "invalid_path", `${named}: ${problem}.`);
  const why = forbidden(path, access, repository.protected);
  if (why) return outOfScope("forbidden_path", `${named}: ${why}`);
  if (allowed && !covers(allowed, path))
    return outOfScope("path_out_of_scope", `${named} is outside the allowed paths (${allowed.join(", ")})`);
  return ok(null);
}

interface Origin {
  id: string;
  ownerId: string;
  workload: string;
  policyVersion: string;
  nowMs: number;
}

export function propose(
  request: ScopeRequest,
  repository: Repository,
  origin: Origin,
): Result<MaintenanceSession> {
  const { purpose, limits, paths, services, actions } = request;
  for (const path of paths) {
    const allowed = checkPath(path, "write", repository.paths, repository);
    if (!allowed.ok) return allowed;
  }
  const tidy = <Item>(items: Item[]): Item[] => [...new Set(items)].sort();
  const terms = {
    session_id: origin.id,
    owner_id: origin.ownerId,
    requested_by: origin.workload,
    purpose,
    scope: {
      repositories: [repository.name],
      services: tidy(services),
      branches: [`pantheon/${origin.id}`],
      paths: tidy(paths),
      actions: tidy(actions),
    } satisfies MaintenanceSession["scope"],
    limits,
    policy_version: origin.policyVersion,
  };
  return ok({
    schema: "pantheon.maintenance-session.v1",
    ...terms,
    created_at: timestamp(origin.nowMs),
    expires_at: timestamp(origin.nowMs + PROPOSAL_LIFETIME_MS),
    scope_digest: hashJson(terms),
    state: "pending",
    used: { actions: 0, worker_runs: 0 },
  });
}

/** The purpose is the agent's own words, so it comes last, quoted. */
export function termsOf({ scope, limits, scope_digest, purpose }: MaintenanceSession): Prepared {
  const lines = [
    `Allow maintenance of ${scope.repositories[0]} on the branch ${scope.branches[0]}. Merging and deploying are not included.`,
    `Paths: ${scope.paths.map((path) => JSON.stringify(path)).join(", ")}`,
    `Actions: ${scope.actions.join(", ")}`,
    `Logs of: ${scope.services.join(", ") || "nothing"}`,
    `At most ${limits.maximum_actions} actions, ${limits.maximum_worker_runs} commits and ${Math.ceil(limits.maximum_runtime_seconds / 60)} min`,
    `Scope digest: ${scope_digest}`,
    `The agent gives as its purpose: ${JSON.stringify(purpose)}`,
  ];
  return { facts: { scope_digest }, summary: lines.join("\n") };
}

export function isOpen({ state }: MaintenanceSession): boolean {
  return state === "pending" || state === "active";
}

export function activate(session: MaintenanceSession, nowMs: number): MaintenanceSession {
  const expires_at = timestamp(nowMs + session.limits.maximum_runtime_seconds * SECOND_MS);
  return { ...session, state: "active", expires_at };
}

/** A scope that ends before it was ever active has been rejected. */
export function end(
  session: MaintenanceSession,
  state: "completed" | "revoked" | "failed",
  ended_by: string,
): MaintenanceSession {
  return { ...session, state: session.state === "pending" ? "rejected" : state, ended_by };
}

/** The session as time and the manifest have left it. No timer has to fire for it to end. */
export function current(
  session: MaintenanceSession,
  policyVersion: string,
  nowMs: number,
): MaintenanceSession {
  if (!isOpen(session)) return session;
  if (session.policy_version !== policyVersion) return end(session, "failed", "policy-change");
  return nowMs >= Date.parse(session.expires_at) ? end(session, "completed", "expiry") : session;
}

export function notActive({ state, ended_by }: MaintenanceSession): Refusal {
  const why =
    state === "pending" ? "has not been approved: ask with maintenance.start" : `is ${state} (${ended_by})`;
  return outOfScope("session_not_active", `This session ${why}`);
}

/** Counts one action. Reading a file needs no action of its own: the scope's paths allow it. */
export function spend(session: MaintenanceSession, action: Action | undefined): Result<MaintenanceSession> {
  if (session.state !== "active") return notActive(session);
  if (action && !session.scope.actions.includes(action))
    return outOfScope("action_out_of_scope", `This scope does not include ${action}`);
  const used = {
    actions: session.used.actions + 1,
    worker_runs: session.used.worker_runs + (action === "write-session-branch" ? 1 : 0),
  };
  if (used.actions > session.limits.maximum_actions) return ok(end(session, "completed", "maximum_actions"));
  if (used.worker_runs > session.limits.maximum_worker_runs)
    return ok(end(session, "completed", "maximum_worker_runs"));
  return ok({ ...session, used });
}

/** After an action. The last commit does not end a session, which may still read checks and open its pull request. */
export function endIfSpent(session: MaintenanceSession): MaintenanceSession {
  const isSpent = session.state === "active" && session.used.actions >= session.limits.maximum_actions;
  return isSpent ? end(session, "completed", "maximum_actions") : session;
}
