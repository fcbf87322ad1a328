import { MINUTE_MS } from "../../shared/platform/time.ts";
import { isOpen, type Run } from "../../shared/transcripts/schedule.ts";
import type { RunKind } from "../../shared/transcripts/settings.ts";
import type { Capability, Check, Rig } from "../gates/capability.ts";
import { until } from "../gates/until.ts";
import { HARMLESS_PROMPT, published } from "../transcripts/synthetic-conversation.ts";

const RUN_LIMIT_MS = 5 * MINUTE_MS;
/** No tick may fall among the checks. */
const SELDOM = "0 0 29 2 *";

function queue({ stack }: Rig, kind: RunKind): Promise<Run> {
  return stack.api.post("/api/transcripts/runs", { kind });
}

function reached({ stack }: Rig, { run_id }: Run, isReached: (run: Run) => boolean): Promise<Run> {
  return until(async () => {
    const { runs } = await stack.api.get<{ runs: Run[] }>("/api/transcripts");
    return runs.find((run) => run.run_id === run_id && isReached(run));
  }, RUN_LIMIT_MS);
}

function ended(rig: Rig, run: Run): Promise<Run> {
  return reached(rig, run, (latest) => !isOpen(latest));
}

const checks: Check[] = [
  {
    name: "a backlog starts Muninn's profile",
    kind: "positive",
    expected: { state: "completed", problems: [] },
    async run(rig) {
      await published(rig, "backlog");
      const { state, problems } = await ended(rig, await queue(rig, "hourly"));
      return { state, problems };
    },
  },
  {
    name: "nothing starts during a pause",
    kind: "negative",
    expected: { state: "skipped", started: false },
    async run(rig) {
      await rig.stack.api.post("/api/pause");
      try {
        const { state, started_at } = await ended(rig, await queue(rig, "nightly"));
        return { state, started: started_at !== undefined };
      } finally {
        await rig.stack.api.post("/api/resume");
      }
    },
  },
  {
    name: "runs that are due together do not overlap",
    kind: "retry",
    expected: { states: ["completed", "completed"], inOrder: true },
    async run(rig) {
      const queued = [await queue(rig, "nightly"), await queue(rig, "hourly")];
      const [first, second] = await Promise.all(queued.map((run) => ended(rig, run)));
      return {
        states: [first?.state, second?.state],
        inOrder: String(first?.ended_at) <= String(second?.started_at),
      };
    },
  },
  {
    name: "a run is followed through a restart, and not started again",
    kind: "restart",
    expected: { state: "completed", sameRun: true },
    async run(rig) {
      const queued = await queue(rig, "nightly");
      const started = await reached(rig, queued, (run) => run.hermes_run_id !== undefined || !isOpen(run));
      return async () => {
        const { state, hermes_run_id } = await ended(rig, queued);
        return { state, sameRun: hermes_run_id === started.hermes_run_id };
      };
    },
  },
];

export default {
  implementation: "durable-objects/schedules",
  isConfigured: ({ transcripts }) => transcripts?.schedules !== undefined,
  components: () => ["hermes"],
  configuration: ({ hermes, transcripts }) => {
    const { workload, profile, hermes: own, prompts } = transcripts?.schedules ?? {};
    return [workload, profile, (own ?? hermes)?.url, prompts];
  },
  leavesTrace: () => true,
  knownGaps: () => [
    "The checks show that the profile starts and ends. They do not judge the drafts that its model writes.",
  ],
  stage({ real, manifest }) {
    const { profile, hermes } = real.input.transcripts?.schedules ?? {};
    // The profile is connected to the real deployment, so it is asked to do nothing.
    const prompts = { hourly: HARMLESS_PROMPT, nightly: HARMLESS_PROMPT };
    const schedules = { workload: "first", profile, hermes, prompts, hourly: SELDOM, nightly: SELDOM };
    manifest.transcripts = { ...manifest.transcripts, schedules };
  },
  checks: () => checks,
} satisfies Capability;
