import * as z from "zod";
import { hashJson } from "../../crypto/hash.ts";
import { timestamp } from "../../platform/time.ts";
import type { Prepared } from "../../tools/connector.ts";
import { HealthCheck, type Target } from "./health.ts";
import { parseImage } from "./image.ts";
import { isRecovery, ROLLOUT_KINDS, ROLLOUT_STATES, type Rollout } from "./rollout.ts";
import { CHANNELS } from "./versions.ts";

/** Of this, an agent supplies the component and the channel. The broker derives the rest. */
export const UpdateRequest = z.strictObject({
  schema: z.literal("pantheon.update-request.v1"),
  request_id: z.string(),
  component: z.string().max(100),
  intent: z.literal("check-and-propose"),
  channel: z.enum(CHANNELS).default("stable"),
  current_version: z.string(),
  requested_by: z.string(),
});
export type UpdateRequest = z.output<typeof UpdateRequest>;

export const UpdateProposal = z.object({
  schema: z.literal("pantheon.update-proposal.v1"),
  proposal_id: z.string(),
  component: z.string(),
  from: z.string(),
  to: z.string(),
  source: z.string(),
  change_summary_reference: z.string(),
  recovery_point: z.string(),
  health_suite: z.string(),
  state: z.enum(ROLLOUT_STATES),
  kind: z.enum(ROLLOUT_KINDS),
  digest: z.string().nullable(),
  request: UpdateRequest.optional(),
  /** The steps taken, and those to come, of which the first is under way. */
  steps: z.array(z.object({ step: z.string(), passed: z.boolean(), at: z.string(), detail: z.string() })),
  remaining_steps: z.array(z.string()),
  health: z.array(HealthCheck).optional(),
  rollback_health: z.array(HealthCheck).optional(),
  problem: z.string().optional(),
  acknowledged: z.boolean().optional(),
  created_at: z.string(),
  changed_at: z.string(),
});
export type UpdateProposal = z.infer<typeof UpdateProposal>;

function digestOf({ image }: Target): string | null {
  return parseImage(image)?.digest ?? null;
}

function labelOf({ kind }: Rollout, target: Target): string {
  const label = kind === "commit" ? target.commit : (target.version ?? parseImage(target.image)?.tag);
  return label ?? digestOf(target) ?? "latest";
}

function recoveryPointOf({ from, component: { recovery } }: Rollout): string {
  return `rp_${hashJson([from, recovery.backup, recovery.restore]).slice(0, 24)}`;
}

/** What agents and the console see. It names no stack, address or image. */
export function proposalOf(rollout: Rollout): UpdateProposal {
  return {
    schema: "pantheon.update-proposal.v1",
    proposal_id: rollout.id,
    component: rollout.component.name,
    from: labelOf(rollout, rollout.from),
    to: labelOf(rollout, rollout.to),
    source: rollout.source,
    change_summary_reference: `/updates/${rollout.id}`,
    recovery_point: recoveryPointOf(rollout),
    health_suite: rollout.healthSuite,
    state: rollout.state,
    kind: rollout.kind,
    digest: digestOf(rollout.to),
    request: rollout.request,
    steps: rollout.log.map(({ atMs, ...entry }) => ({ ...entry, at: timestamp(atMs) })),
    remaining_steps: rollout.steps,
    health: rollout.evidence.health,
    rollback_health: rollout.evidence.recheck,
    problem: rollout.problem,
    acknowledged: rollout.acknowledged,
    created_at: timestamp(rollout.createdAtMs),
    changed_at: timestamp(rollout.changedAtMs),
  };
}

export function titleOf({ kind, component, from, to }: UpdateProposal): string {
  return {
    update: `Update ${component} from ${from} to ${to}`,
    commit: `Deploy commit ${to.slice(0, 12)} to ${component}, in place of ${from.slice(0, 12)}`,
    restart: `Restart ${component} at ${to}`,
    redeploy: `Redeploy ${component} at ${to}`,
  }[kind];
}

/** What an approval binds, and what the owner reads of it. */
export function termsOf(rollout: Rollout): Prepared {
  const proposal = proposalOf(rollout);
  const { component, from, to, digest, recovery_point, health_suite } = proposal;
  const {
    stack,
    recovery: { backup },
  } = rollout.component;
  const facts = {
    component,
    from,
    to,
    digest,
    recovery_point,
    health_suite,
    target: hashJson(rollout.component),
  };
  const data = backup
    ? `and so does its data, which ${backup} saves first`
    : "but its data does not: it has no backup procedure";
  const lines = [
    `${titleOf(proposal)}, in the stack ${stack}.`,
    ...(rollout.kind === "commit"
      ? ["This deploys all that lies between the two commits, whoever wrote it."]
      : []),
    `Image: ${rollout.to.image}`,
    `Health suite: ${health_suite}`,
    ...(isRecovery(rollout)
      ? []
      : [`Recovery point: ${recovery_point}. On failure the pin goes back, ${data}.`]),
  ];
  return { facts, summary: lines.join("\n"), preview: rollout.notes || undefined };
}

/** For the owner, once a rollout has ended. */
export function verdictOf(rollout: Rollout): string {
  const proposal = proposalOf(rollout);
  const { component, from, state, problem } = proposal;
  const outcomes: Partial<Record<typeof state, string>> = {
    succeeded: `done, and healthy.${rollout.kind === "update" ? " `pantheon verify` records the new pin." : ""}`,
    "rolled-back": `rolled back. ${problem} ${component} is at ${from} again, and healthy.`,
    "needs-owner": `STOPPED, and ${component} needs you. ${problem} Its last good pin was ${rollout.from.image}. Pantheon leaves it alone until you run \`pantheon updates acknowledge ${rollout.id}\`.`,
  };
  const failed = isRecovery(rollout) ? `it did not help. ${problem}` : `not deployed. ${problem}`;
  return `${titleOf(proposal)}: ${outcomes[state] ?? failed}`;
}
