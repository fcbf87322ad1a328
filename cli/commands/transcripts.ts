import { DEFERRAL_REASONS, type Deferral, GAP_REASONS } from "../../shared/transcripts/deferral.ts";
import type { Run } from "../../shared/transcripts/schedule.ts";
import type { PassReport, TranscriptStatus } from "../../shared/transcripts/service.ts";
import type { Command } from "../command.ts";
import { indent, table } from "../terminal.ts";

const RUNS_SHOWN = 10;

type Status = TranscriptStatus & { runs: Run[] };

function describePass({ listed, published, waiting, deferred, gaps, not_owner, failed }: PassReport): string {
  return [
    `Conversations: ${listed}. Windows published: ${published}.`,
    waiting > 0 && `Waiting: ${waiting}. A conversation must be quiet, and the same on two passes.`,
    deferred > 0 && `Deferred: ${deferred}. See \`pantheon transcripts deferred\`.`,
    gaps > 0 && `Gaps recorded: ${gaps}. See \`pantheon transcripts status\`.`,
    not_owner > 0 && `Left out as someone else's: ${not_owner}. Your own ids go under transcripts.user_ids.`,
    failed > 0 && `Not readable from Hermes: ${failed}. The next pass tries again.`,
  ]
    .filter(Boolean)
    .join("\n");
}

function describeDeferral({ deferral_id, reason, source_class, session_id, message }: Deferral): string {
  const offender = message ? ` It is the ${message.role}'s message of ${message.occurred_at}.` : "";
  return `${table([[deferral_id, source_class, session_id]])}\n${indent(DEFERRAL_REASONS[reason] + offender)}`;
}

function describeStatus({
  checkpoint,
  backlog,
  lease,
  last_pass,
  deferred_count,
  gaps,
  runs,
}: Status): string {
  const overview = table([
    ["Committed", String(checkpoint.committed_sequence)],
    ["Waiting for Muninn", String(backlog)],
    ["Lease", lease ? `${lease.workload}, until ${lease.expires_at}` : "none"],
    ["Last pass", last_pass ? `${last_pass.ended_at} ${last_pass.error ?? ""}` : "never"],
    ["Deferred", String(deferred_count)],
  ]);
  const gapRows = gaps.map((gap) => [gap.recorded_at, gap.session_id, GAP_REASONS[gap.reason]]);
  const runRows = runs
    .slice(0, RUNS_SHOWN)
    .map((run) => [run.queued_at, run.kind, run.state, run.problems.join(" ")]);
  return [
    overview,
    gaps.length > 0 && `Gaps\n${indent(table(gapRows))}`,
    runs.length > 0 && `Runs\n${indent(table(runRows))}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export default {
  defaultAction: "status",
  actions: {
    status: {
      usage: "",
      summary: "Show the checkpoint, the backlog, recorded gaps and Muninn's runs",
      async run({ api, print }) {
        const status = await (await api()).get<Status>("/api/transcripts");
        print(status, describeStatus(status));
      },
    },
    export: {
      usage: "[--canary SESSION]",
      summary: "Make one exporter pass, or one over a single named conversation",
      options: { canary: { type: "string" } },
      async run({ api, option, print }) {
        const report = await (await api()).post<PassReport>("/api/transcripts/export", {
          canary: option("canary"),
        });
        print(report, describePass(report));
      },
    },
    deferred: {
      usage: "",
      summary: "List the windows that were held back, and why",
      async run({ api, print }) {
        const { deferred } = await (await api()).get<Status>("/api/transcripts");
        print({ deferred }, deferred.map(describeDeferral).join("\n") || "No window is deferred.");
      },
    },
    drop: {
      usage: "ID message|window",
      summary: "Leave a deferred window's offending message, or all of it, out for good",
      async run({ api, args: [id = "", what], print }) {
        const dropped = await (await api()).post(`/api/transcripts/deferred/${encodeURIComponent(id)}/drop`, {
          what,
        });
        print(dropped, `Dropped the ${what}. The next pass goes on with the conversation.`);
      },
    },
    run: {
      usage: "hourly|nightly",
      summary: "Queue one of Muninn's scheduled runs now",
      async run({ api, args: [kind], print }) {
        const run = await (await api()).post<Run>("/api/transcripts/runs", { kind });
        print(run, `Queued the ${run.kind} run. Follow it with \`pantheon transcripts status\`.`);
      },
    },
  },
} satisfies Command;
