import type { FC } from "hono/jsx";
import type { Summary } from "../../../shared/audit/history.ts";
import { PATIENCE_MS } from "../../../shared/platform/ask.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { DAY_MS, timestamp } from "../../../shared/platform/time.ts";
import { counted } from "../../../shared/text/counted.ts";
import type { Env } from "../context.ts";
import { askArchive } from "./reader.ts";

const DAYS = 7;
const COLOURS = 5;

/** In pixels. Widths are shares of the page, so that text keeps its size on any screen. */
const BAR_ROOM = 84;
const BASELINE = 104;
const HEIGHT = 124;
const THINNEST = 2;

const WEEKDAY = new Intl.DateTimeFormat("en", { weekday: "short", timeZone: "UTC" });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export function weekSummary(env: Env): Promise<Summary | undefined> {
  const sinceMs = (Math.floor(Date.now() / DAY_MS) - DAYS + 1) * DAY_MS;
  return askArchive(env, (reader) => reader.summary(envelope({ sinceMs })), PATIENCE_MS);
}

function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}

function share(column: number): string {
  return `${((column * 100) / DAYS).toFixed(2)}%`;
}

/** The busiest workloads have a colour each, and the rest share the last. */
function seriesOf({ workloads }: Summary): { name: string; members: string[] }[] {
  const names = workloads.toSorted((a, b) => b.calls - a.calls).map(({ workload }) => workload);
  const rest = names.length > COLOURS ? names.splice(COLOURS - 1) : [];
  const own = names.sort().map((name) => ({ name, members: [name] }));
  return rest.length > 0 ? [...own, { name: `${rest.length} others`, members: rest }] : own;
}

const Bar: FC<{ column: number; day: string; calls: number[]; most: number }> = (props) => {
  const { column, day, calls, most } = props;
  const heights = calls.map((count) => count && Math.max(THINNEST, Math.round((count / most) * BAR_ROOM)));
  return (
    <g>
      {heights.map((height, series) => {
        const y = BASELINE - sum(heights.slice(0, series + 1));
        const box = { x: share(column + 0.2), width: share(0.6), y, height };
        return height > 0 && <rect class={`series-${series}`} rx="2" {...box} />;
      })}
      {sum(calls) > 0 && (
        <text x={share(column + 0.5)} y={Math.max(10, BASELINE - sum(heights) - 5)}>
          {COMPACT.format(sum(calls))}
        </text>
      )}
      <text x={share(column + 0.5)} y={HEIGHT - 3}>
        {WEEKDAY.format(Date.parse(day))}
      </text>
    </g>
  );
};

/** Calls by day and workload, with the same figures as a table. */
export const ActivityChart: FC<{ summary: Summary }> = ({ summary }) => {
  const series = seriesOf(summary);
  const days = Array.from({ length: DAYS }, (_, index) => {
    const day = timestamp(Date.parse(summary.since) + index * DAY_MS).slice(0, 10);
    const rows = summary.days.filter((row) => row.day === day);
    const calls = series.map(({ members }) =>
      sum(rows.map((row) => (members.includes(row.workload) ? row.calls : 0))),
    );
    return { day, calls };
  });
  const totals = days.map(({ calls }) => sum(calls));
  const caption = `${counted(sum(totals), "call")} in ${DAYS} days`;
  return (
    <section id="activity">
      <h2>Activity</h2>
      <div class="card chart">
        <p>{caption}</p>
        <svg width="100%" height={HEIGHT} role="img" aria-label={`${caption}, by day and workload`}>
          <line x1="0" x2="100%" y1={BASELINE + 0.5} y2={BASELINE + 0.5} />
          {days.map((day, column) => (
            <Bar column={column} most={Math.max(...totals)} {...day} />
          ))}
        </svg>
        {series.length > 0 && (
          <>
            <ul>
              {series.map(({ name }, index) => (
                <li class={`series-${index}`}>{name}</li>
              ))}
            </ul>
            <details>
              <summary>As a table</summary>
              <table>
                <thead>
                  <tr>
                    <th>Day (UTC)</th>
                    {series.map(({ name }) => (
                      <th>{name}</th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {days.map(({ day, calls }) => (
                    <tr>
                      <th scope="row">{day}</th>
                      {calls.map((count) => (
                        <td>{count}</td>
                      ))}
                    </tr>
                  ))}
                </tbody>
              </table>
            </details>
          </>
        )}
      </div>
    </section>
  );
};

export const BrokenChain: FC<{ summary: Summary | undefined }> = ({ summary }) =>
  summary && !summary.chain.holds ? (
    <p id="broken-chain" class="card bad">
      The audit chain does not hold. {summary.chain.problem} Run <code>pantheon audit verify</code>.
    </p>
  ) : null;
