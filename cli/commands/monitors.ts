import { describeFailure } from "../../shared/monitors/failure.ts";
import type {
  CaptureDetail,
  CheckRecord,
  MonitorDetail,
  MonitorsOverview,
  RunAnswer,
} from "../../shared/monitors/service.ts";
import { reveal } from "../../shared/text/reveal.ts";
import { CliError, type Command } from "../command.ts";
import { table } from "../terminal.ts";

function describeCheck(check: CheckRecord | null): string[] {
  if (!check) return ["never checked"];
  return [check.checked_at, check.failure ? `failed: ${describeFailure(check.failure)}` : check.outcome];
}

export default {
  defaultAction: "list",
  actions: {
    list: {
      usage: "",
      summary: "List monitors with their last check",
      async run({ api, print }) {
        const overview = await (await api()).get<MonitorsOverview>("/api/monitors");
        const rows = overview.monitors.map(({ monitor_id, enabled, schedule, last_check }) => [
          monitor_id,
          enabled ? (schedule ?? "on request") : "disabled",
          ...describeCheck(last_check),
        ]);
        const { webhook } = overview;
        if (webhook) rows.push(["(webhook)", `${webhook.waiting} waiting`, webhook.failure?.message ?? ""]);
        print(overview, table(rows) || "The manifest has no monitors.");
      },
    },
    run: {
      usage: "ID",
      summary: "Check one monitor now",
      async run({ api, args: [id = ""], print }) {
        const answer = await (await api()).post<RunAnswer>(`/api/monitors/${encodeURIComponent(id)}/run`);
        print(
          answer,
          answer.changed ? `Captured ${answer.capture_id}.` : `Unchanged since ${answer.capture_id}.`,
        );
      },
    },
    show: {
      usage: "ID [--text]",
      summary: "Show a monitor's latest change, or with --text all that it reads",
      options: { text: { type: "boolean" } },
      async run({ api, args: [id = ""], flag, print }) {
        const client = await api();
        const { monitor } = await client.get<MonitorDetail>(`/api/monitors/${encodeURIComponent(id)}`);
        if (!monitor.baseline)
          throw new CliError(`Nothing is captured yet. Try \`pantheon monitors run ${id}\`.`);
        let text = "";
        for (let offset: number | null = 0; offset !== null; ) {
          const detail: CaptureDetail = await client.get(
            `/api/captures/${monitor.baseline.capture_id}?offset=${offset}`,
          );
          const page = (!flag("text") && detail.changes) || detail.text;
          text += page.text;
          offset = page.next_offset;
        }
        print({ ...monitor.baseline, text }, reveal(text));
      },
    },
  },
} satisfies Command;
