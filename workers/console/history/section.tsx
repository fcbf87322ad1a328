import { type Context, Hono } from "hono";
import type { FC } from "hono/jsx";
import type { GrafanaState } from "../../../shared/audit/history.ts";
import { NOT_FOUND } from "../../../shared/errors/error.ts";
import { refuse } from "../../../shared/errors/result.ts";
import { validate } from "../../../shared/errors/validate.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { counted } from "../../../shared/text/counted.ts";
import type { App, Section } from "../context.ts";
import { isUpdate, livePage, refusalPage } from "../frame/page.tsx";
import { Moment } from "../frame/words.tsx";
import { ActivityChart, BrokenChain, weekSummary } from "./chart.tsx";
import { askArchive, catchUp, NO_ARCHIVE } from "./reader.ts";
import { Results, Search, SearchForm } from "./search.tsx";
import { inWords } from "./status.tsx";
import { Timeline } from "./timeline.tsx";

const NO_TRACE = refuse(
  "validation_failed",
  NOT_FOUND,
  "No record has that id. It may be older than the retention period.",
);

const GrafanaCopy: FC<{ state: GrafanaState }> = ({ state: { sent, waiting, rejected, problem } }) => (
  <p class={problem ? "card warn" : "muted"}>
    The copy to Grafana: {counted(sent, "record")} sent, {waiting} waiting, {rejected} rejected.
    {problem && ` Grafana ${problem}.`}
  </p>
);

async function historyPage(c: Context<App>): Promise<Response> {
  const filled = Object.entries(c.req.query()).flatMap(([name, value]) =>
    value?.trim() ? [[name, value.trim()]] : [],
  );
  const search = validate(Search, Object.fromEntries(filled));
  if (!search.ok) return refusalPage(c, search);
  if (!isUpdate(c)) await catchUp(c.env);
  const history = await askArchive(c.env, (reader) => reader.search(envelope(search.value)));
  if (!history) return refusalPage(c, NO_ARCHIVE);
  return livePage(c, history, async () => {
    const summary = await weekSummary(c.env);
    const chain = summary?.chain;
    return {
      title: "History",
      content: (
        <div class="columns">
          <div>
            <BrokenChain summary={summary} />
            <SearchForm search={search.value} />
            <Results history={history} search={search.value} />
          </div>
          <div>
            {summary && <ActivityChart summary={summary} />}
            {chain?.holds && (
              <p class="muted">
                The archive reports an unbroken chain of {counted(chain.records, "record")}
                {chain.signed_at && [", last signed ", <Moment at={chain.signed_at} />]}.{" "}
                <code>pantheon audit verify</code> checks that for itself.
              </p>
            )}
            {summary?.grafana && <GrafanaCopy state={summary.grafana} />}
          </div>
        </div>
      ),
    };
  });
}

async function tracePage(c: Context<App>, id: string): Promise<Response> {
  if (!isUpdate(c)) await catchUp(c.env);
  const trace = await askArchive(c.env, (reader) => reader.traceOf(envelope(id)));
  if (!trace) return refusalPage(c, NO_ARCHIVE);
  const [first] = trace.records;
  if (!first) return refusalPage(c, NO_TRACE);
  // An allowed write that ended `unknown` is shown to the owner under its call id.
  const requests = new Set(
    trace.records.flatMap(
      ({ approval_id, subject_id, event_type }) =>
        approval_id ?? (event_type === "tool.outcome_unknown" ? (subject_id ?? []) : []),
    ),
  );
  const [request] = requests;
  return livePage(c, trace, () => ({
    title: first.tool_id ?? inWords(first.event_type),
    content: (
      <>
        <p class="muted">
          The record holds ids and hashes, never arguments or results.{" "}
          {requests.size === 1 && <a href={`/approvals/${request}`}>Open the request</a>}
        </p>
        {trace.truncated && (
          <p class="card warn">Only the newest {counted(trace.records.length, "record")} are shown.</p>
        )}
        <div class="card">
          <Timeline trace={trace} />
        </div>
      </>
    ),
  }));
}

export const history: Section = {
  routes: new Hono<App>()
    .get("/history", historyPage)
    .get("/history/:id", (c) => tracePage(c, c.req.param("id"))),
  link: () => ({ href: "/history", label: "History", icon: "clock" }),
};
