import * as z from "zod";
import {
  CronPattern,
  Duration,
  Name,
  PositiveDuration,
  type Problem,
  Quoted,
  Timezone,
  upstreamFields,
} from "./fields.ts";

import type { Manifest } from "./manifest.ts";
import { suggest } from "./suggest.ts";

/** Nothing says who spoke in these, or they are the agents' own work. */
const UNATTENDED_SOURCES = ["webui", "api_server", "cron", "canary"];

const SCHEDULED_TOOLS = ["transcripts.lease", "transcripts.read", "transcripts.commit", "mimir.draft"];

const Source = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z][a-z0-9_-]{0,29}$/, "name one of our channels or of Hermes' sources, like signal")
  .refine(
    (source) => !UNATTENDED_SOURCES.includes(source),
    "nothing proves who speaks there, so it is never exported unattended. Export one conversation with `pantheon transcripts export --canary SESSION`.",
  );

const Prompt = z.string().min(1).max(10_000);

const Schedules = z.strictObject({
  workload: Name.default("muninn"),
  profile: z
    .string()
    .regex(/^[a-z0-9][\w-]{0,63}$/)
    .default("muninn")
    .describe("Its Hermes profile, served under /p/<profile>/"),
  hermes: z
    .strictObject(upstreamFields)
    .optional()
    .describe("In place of `profile`: the profile's own API server"),
  hourly: CronPattern.default("0 * * * *"),
  nightly: CronPattern.default("30 3 * * *"),
  timezone: Timezone,
  prompts: z.strictObject({ hourly: Prompt.optional(), nightly: Prompt.optional() }).default({}),
  run_timeout: PositiveDuration.prefault("45m"),
  stalled_after: PositiveDuration.prefault("6h"),
});

const Transcripts = z.strictObject({
  sources: z
    .array(Source)
    .default([])
    .describe("The channels and Hermes sources that are exported unattended"),
  user_ids: z
    .record(Source, z.array(Quoted.trim().toLowerCase().min(1)))
    .default({})
    .describe("For each source of Hermes' own gateway, the values of its user_id that are you"),
  groups: z
    .array(Source)
    .default([])
    .describe("The sources on which Hermes' own gateway also answers in groups"),
  quiet_period: Duration.prefault("30m"),
  lease: PositiveDuration.prefault("15m"),
  schedules: Schedules.optional(),
});

export const transcriptFields = { transcripts: Transcripts.optional() };

function* workloadProblems({ workloads, transcripts }: Manifest): Generator<Problem> {
  for (const [name, { tools, classifications }] of Object.entries(workloads)) {
    const tool = Object.keys(tools).find(
      (listed) => listed.startsWith("transcripts.") && SCHEDULED_TOOLS.includes(listed),
    );
    if (!tool) continue;
    const path = ["workloads", name, "tools", tool];
    if (!transcripts)
      yield { path, message: "it needs a `transcripts` section, like `transcripts: { sources: [signal] }`." };
    if (!classifications.includes("private")) {
      yield { path, message: `transcripts are private. Add \`private\` to the classifications of ${name}.` };
    }
  }
}

function* sectionProblems({ transcripts, hermes, knowledge, workloads }: Manifest): Generator<Problem> {
  if (!transcripts) return;
  if (!hermes) yield { path: ["transcripts"], message: "it needs a `hermes` section to read from." };
  if (!knowledge)
    yield { path: ["transcripts"], message: "it needs a `knowledge` section, where its drafts go." };
  if (!transcripts.schedules) return;

  const { workload } = transcripts.schedules;
  const path = ["transcripts", "schedules", "workload"];
  const tools = Object.hasOwn(workloads, workload) ? workloads[workload]?.tools : undefined;
  const missing = SCHEDULED_TOOLS.filter((tool) => tools && !(tool in tools));
  if (!tools)
    yield {
      path,
      message: `there is no workload "${workload}". ${suggest(workload, Object.keys(workloads))}`,
    };
  if (missing.length > 0)
    yield { path, message: `${workload} must list ${missing.join(", ")} among its tools.` };
}

export function transcriptProblems(manifest: Manifest): Problem[] {
  return [...workloadProblems(manifest), ...sectionProblems(manifest)];
}
