import { endsCall, measuresOf, roleOf } from "../../shared/audit/actions.ts";
import type { Counts, Summary } from "../../shared/audit/history.ts";
import type { Logged } from "../../shared/audit/shipment.ts";
import { DAY_MS, MINUTE_MS, timestamp } from "../../shared/platform/time.ts";

const TOP_TOOLS = 10;

const NONE: Counts = {
  calls: 0,
  succeeded: 0,
  failed: 0,
  refused: 0,
  asked: 0,
  approved: 0,
  denied: 0,
  expired: 0,
  unknown: 0,
};

type OpenCall = { position: number; status: string; line: string };

type Total = { day: number; workload: string; tool: string; measure: keyof Counts; count: number };

function totalsBy<Key extends object>(totals: Total[], keyOf: (total: Total) => Key): (Key & Counts)[] {
  return [...Map.groupBy(totals, (total) => JSON.stringify(keyOf(total)))].map(([key, group]) => {
    const counts = { ...NONE };
    for (const { measure, count } of group) counts[measure] += count;
    return { ...JSON.parse(key), ...counts };
  });
}

/** Running totals and the calls still open. A shipment costs a few rows, however many records it has. */
export class Activity {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  get hasCalls(): boolean {
    return this.#sql.exec("SELECT 1 FROM activity LIMIT 1").toArray().length > 0;
  }

  add(logged: Logged[], firstPosition: number): void {
    this.#count(logged);
    this.#followCalls(logged, firstPosition);
  }

  /** Newest first. */
  openCalls(beforePosition: number): OpenCall[] {
    const query = "SELECT position, status, line FROM open_calls WHERE position < ? ORDER BY position DESC";
    return this.#sql.exec<OpenCall>(query, beforePosition).toArray();
  }

  summary(sinceMs: number): Omit<Summary, "chain"> {
    const minute = Math.floor(sinceMs / MINUTE_MS);
    const totals = this.#sql
      .exec<Total>(
        `SELECT minute / ${DAY_MS / MINUTE_MS} AS day, workload, tool, measure, sum(count) AS count
         FROM activity WHERE minute >= ? GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3`,
        minute,
      )
      .toArray();
    const tools = totalsBy(totals, ({ tool }) => ({ tool })).filter(({ tool }) => tool !== "");
    const top = (measure: keyof Counts): Summary["busiest"] =>
      tools
        .filter((counts) => counts[measure] > 0)
        .sort((a, b) => b[measure] - a[measure])
        .slice(0, TOP_TOOLS);
    const open = (status: string): number =>
      this.#sql
        .exec<{ calls: number }>("SELECT count(*) AS calls FROM open_calls WHERE status = ?", status)
        .one().calls;
    return {
      since: timestamp(minute * MINUTE_MS),
      workloads: totalsBy(totals, ({ workload }) => ({ workload })).sort((a, b) => b.calls - a.calls),
      days: totalsBy(totals, ({ day, workload }) => ({
        day: timestamp(day * DAY_MS).slice(0, 10),
        workload,
      })),
      busiest: top("calls"),
      asking: top("asked"),
      waiting: { approvals: open("pending"), unknown: open("unknown") },
    };
  }

  /** What waits for the owner stays. A read that a crash left `running` goes with its record. */
  prune(beforeMs: number, upToPosition: number): void {
    this.#sql.exec("DELETE FROM activity WHERE minute < ?", Math.floor(beforeMs / MINUTE_MS));
    this.#sql.exec("DELETE FROM open_calls WHERE position <= ? AND status = 'running'", upToPosition);
  }

  #count(logged: Logged[]): void {
    const counts = new Map<string, number>();
    for (const { record } of logged) {
      const { occurred_at, workload_id = "", tool_id = "", count = 1 } = record;
      for (const measure of measuresOf(record)) {
        const key = `${occurred_at.slice(0, 16)}\t${workload_id}\t${tool_id}\t${measure}`;
        counts.set(key, (counts.get(key) ?? 0) + count);
      }
    }
    for (const [key, count] of counts) {
      const [minute, ...rest] = key.split("\t");
      this.#sql.exec(
        "INSERT INTO activity VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
        Date.parse(`${minute}Z`) / MINUTE_MS,
        ...rest,
        count,
      );
    }
  }

  #followCalls(logged: Logged[], firstPosition: number): void {
    const stored = new Set([...this.#sql.exec("SELECT call_id FROM open_calls").raw()].flat());
    const open = new Map<string, OpenCall>();
    for (const [index, { record, line }] of logged.entries()) {
      const { subject_id: call = "", status } = record;
      if (roleOf(record) === "open") open.set(call, { position: firstPosition + index, status, line });
      if (!endsCall(record)) continue;
      open.delete(call);
      if (stored.has(call)) this.#sql.exec("DELETE FROM open_calls WHERE call_id = ?", call);
    }
    for (const [call, { position, status, line }] of open)
      this.#sql.exec("INSERT OR REPLACE INTO open_calls VALUES (?, ?, ?, ?)", call, position, status, line);
  }
}
