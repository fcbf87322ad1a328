import type { FC } from "hono/jsx";
import * as z from "zod";
import { ACTION_STATUSES, type History, type HistoryEntry } from "../../../shared/audit/history.ts";
import { settings } from "../context.ts";
import { Text } from "../frame/text.tsx";
import { Moment } from "../frame/words.tsx";
import { inWords, STATUSES, StatusBadge } from "./status.tsx";

const LONGEST_SEARCH = 200;

export const Search = z.object({
  text: z.string().max(LONGEST_SEARCH).optional(),
  workload: z.string().max(LONGEST_SEARCH).optional(),
  status: z.enum(ACTION_STATUSES).optional(),
  before: z.coerce.number().int().nonnegative().optional(),
});
export type Search = z.infer<typeof Search>;

export const SearchForm: FC<{ search: Search }> = ({ search }) => (
  <search id="search">
    <form action="/history">
      <input
        type="search"
        name="text"
        value={search.text}
        maxlength={LONGEST_SEARCH}
        aria-label="Tool, event, reason or id"
        placeholder="Tool, event, reason or id"
        autocapitalize="none"
      />
      <select name="workload" aria-label="Workload">
        <option value="">Anyone</option>
        {settings().workloads.map((name) => (
          <option selected={name === search.workload}>{name}</option>
        ))}
      </select>
      <select name="status" aria-label="Outcome">
        <option value="">Any outcome</option>
        {ACTION_STATUSES.map((status) => (
          <option value={status} selected={status === search.status}>
            {STATUSES[status].label}
          </option>
        ))}
      </select>
      <button type="submit">Search</button>
    </form>
  </search>
);

const Entry: FC<{ entry: HistoryEntry }> = ({ entry: { id, title, status, record } }) => (
  <li id={`entry-${id}`}>
    <a href={`/history/${encodeURIComponent(id)}`}>
      <strong>
        <Text value={title === record.event_type ? inWords(title) : title} />
      </strong>
      <StatusBadge status={status} />
      <small>
        {record.workload_id && `${record.workload_id} · `}
        <Moment at={record.occurred_at} />
        {record.reason && ` · ${record.reason.replaceAll("_", " ")}`}
      </small>
    </a>
  </li>
);

export const Results: FC<{ history: History; search: Search }> = ({ history: { entries, next }, search }) => {
  const older = new URLSearchParams({ ...search, before: String(next) });
  return (
    <div id="results">
      {entries.length > 0 ? (
        <ul class="rows">
          {entries.map((entry) => (
            <Entry entry={entry} />
          ))}
        </ul>
      ) : (
        <p class="card muted">{next === null ? "Nothing matches." : "Nothing matches in this stretch."}</p>
      )}
      {next !== null && (
        <p class="actions">
          <a class="button" href={`/history?${older}`}>
            Older
          </a>
        </p>
      )}
    </div>
  );
};
