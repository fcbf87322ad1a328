import type { Manifest } from "../../../shared/manifest/manifest.ts";
import { DEFAULT_PROMPTS } from "../../../shared/transcripts/muninn-runs.ts";
import { fingerprintsOf } from "../../../shared/transcripts/own-secrets.ts";
import {
  type CoreTranscriptSettings,
  REFERENCE_KEY,
  type ScheduleSettings,
  SECRET_FINGERPRINTS,
  type TranscriptSettings,
} from "../../../shared/transcripts/settings.ts";
import { secretsPath } from "../../deployment/deployment.ts";
import { readEnvFile } from "../../deployment/keys.ts";
import type { Plan } from "../plan.ts";
import { PSEUDONYM_KEY } from "../render.ts";

/** What Cloudflare allows for one secret. */
const MAX_SECRET_BYTES = 5000;

type Section = NonNullable<Manifest["transcripts"]>;
type Hermes = NonNullable<Manifest["hermes"]>;

/** Every secret of the deployment, also those that no Worker is given. */
function secretsOf({ workers, deployment: { dir, environment, keys } }: Plan): string[] {
  return [
    ...workers.flatMap(({ secrets }) => [...secrets.values()]),
    ...Object.values(keys.all()),
    ...Object.values(readEnvFile(secretsPath(dir, environment))),
  ].filter((value) => value !== undefined);
}

function planExporter(plan: Plan, section: Section, hermes: Hermes): void {
  const { sources, groups, user_ids, quiet_period, lease } = section;
  const { signal } = plan.manifest.owner;
  const userIds = { ...user_ids, signal: [...(user_ids.signal ?? []), ...(signal ? [signal] : [])] };
  const core = plan.worker("core");
  const worker = plan.worker("transcripts");
  core.set<CoreTranscriptSettings>({ hermes: core.reach("hermes", hermes) });
  worker.set<TranscriptSettings>({
    allowlist: { sources, groups, userIds },
    quietPeriodMs: quiet_period,
    leaseMs: lease,
  });
  worker.bind("HERMES", core.name, "HermesReader");

  const key = worker.key(REFERENCE_KEY, PSEUDONYM_KEY);
  plan.onPlanned.push(() => {
    const fingerprints = fingerprintsOf(key, secretsOf(plan));
    worker.secrets.set(SECRET_FINGERPRINTS, fingerprints);
    if (fingerprints.length > MAX_SECRET_BYTES) {
      plan.blockers.push(
        "The transcript exporter can recognise about 170 secrets. Remove unused ones from the secrets file.",
      );
    }
  });

  plan.worker("console").bind("TRANSCRIPT_DESK", worker.name, "TranscriptDesk");
  for (const workload of plan.workloadsUsing("transcripts"))
    plan.heimdall(workload).bind("TRANSCRIPTS", worker.name, "Handoff");
  plan.leavesHome.push(
    "Hermes' list of sessions and the exported conversations pass through Cloudflare. Their redacted text is stored there.",
  );
}

function planSchedules(plan: Plan, schedules: NonNullable<Section["schedules"]>, hermes: Hermes): void {
  const { workload, profile, hourly, nightly, timezone, prompts, run_timeout, stalled_after } = schedules;
  const core = plan.worker("core");
  const server = schedules.hermes
    ? { hermes: core.reach("transcripts.schedules.hermes", schedules.hermes), path: "" }
    : { hermes: core.reach("hermes", hermes), path: `/p/${profile}` };
  core.set<CoreTranscriptSettings>({ muninn: { ...server, prompts: { ...DEFAULT_PROMPTS, ...prompts } } });

  const heimdall = plan.heimdall(workload);
  heimdall.set<ScheduleSettings>({
    schedules: {
      cron: { hourly, nightly },
      timezone,
      runTimeoutMs: run_timeout,
      stalledAfterMs: stalled_after,
    },
  });
  heimdall.bind("EXPORTER", "transcripts", "Exporter");
  heimdall.bind("MUNINN", core.name, "MuninnRuns");
  heimdall.bind("OWNER", core.name, "OwnerMessages");
  plan.worker("console").bind("SCHEDULE_DESK", heimdall.name, "ScheduleDesk");
}

export default function planTranscripts(plan: Plan): void {
  const { transcripts, hermes } = plan.manifest;
  if (!transcripts || !hermes) return;
  planExporter(plan, transcripts, hermes);
  if (transcripts.schedules) planSchedules(plan, transcripts.schedules, hermes);
}
