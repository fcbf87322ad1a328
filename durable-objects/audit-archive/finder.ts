import { entryOf, facetOf, matches, roleOf } from "../../shared/audit/actions.ts";
import type { History, SearchQuery, Trace } from "../../shared/audit/history.ts";
import { idsOf } from "../../shared/audit/ids.ts";
import type { AuditRecord } from "../../shared/audit/record.ts";
import { type Mentioning, traceOf } from "../../shared/audit/trace.ts";
import type { Activity } from "./activity.ts";
import type { Segment, Segments } from "./segments.ts";

const DEFAULT_ENTRIES = 50;
const MAX_ENTRIES = 200;
const MAX_BUCKET_READS = 40;
/** With this many records in hand, a trace is full and reads no further. */
const ENOUGH_RECORDS = 2000;

type Found = { position: number; record: AuditRecord };

/** The first segments that one request can afford to read, and whether there are more. */
function affordable(segments: Iterable<Segment>): { chosen: Segment[]; more: boolean } {
  const chosen: Segment[] = [];
  let reads = 0;
  for (const segment of segments) {
    if (segment.hash !== null && ++reads > MAX_BUCKET_READS) return { chosen, more: true };
    chosen.push(segment);
  }
  return { chosen, more: false };
}

/** A damaged segment may hold anything. Its damage is reported where the segment is read. */
function parsed(line: string): AuditRecord[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

/** Search and trace. Both pick segments by what SQL knows of them, and read only those. */
export class Finder {
  readonly #segments: Segments;
  readonly #activity: Activity;

  constructor(segments: Segments, activity: Activity) {
    this.#segments = segments;
    this.#activity = activity;
  }

  trace(id: string): Promise<Trace> {
    const texts = new Map<string, string>();
    const mentioning: Mentioning = async (ids) => {
      const { chosen, more } = affordable(this.#segments.naming(ids));
      const quoted = ids.map((wanted) => JSON.stringify(wanted));
      let records: AuditRecord[] = [];
      for (const segment of chosen) {
        if (records.length >= ENOUGH_RECORDS) return { records, truncated: true };
        const key = `${segment.first}-${segment.last}`;
        const text = texts.get(key) ?? (await this.#segments.text(segment));
        texts.set(key, text);
        const lines = text.split("\n").filter((line) => quoted.some((wanted) => line.includes(wanted)));
        records = [...lines.flatMap(parsed), ...records];
      }
      return { records, truncated: more };
    };
    return traceOf(id, mentioning);
  }

  /** An action is listed at its last record or, while it is open, at its latest. */
  async search(asked: SearchQuery): Promise<History> {
    const query = { ...asked, text: asked.text?.trim() ?? "" };
    const limit = Math.min(Math.max(asked.limit ?? DEFAULT_ENTRIES, 1), MAX_ENTRIES);
    const before = asked.before ?? this.#segments.end + 1;
    const isWanted = (record: AuditRecord): boolean =>
      matches(facetOf(record), query, idsOf(record).includes(query.text));

    const found: Found[] = this.#activity
      .openCalls(before)
      .map(({ position, line }) => ({ position, record: JSON.parse(line) }))
      .filter(({ record }) => isWanted(record));
    const { chosen, more } = affordable(this.#candidates(before, query));
    let ended = 0;
    for (const segment of chosen) {
      const lines = (await this.#segments.text(segment)).split("\n", before - segment.first);
      for (let index = lines.length - 1; index >= 0 && ended <= limit; index--) {
        const [record] = parsed(lines[index] ?? "");
        if (!record || roleOf(record) !== "last" || !isWanted(record)) continue;
        found.push({ position: segment.first + index, record });
        ended++;
      }
      if (ended > limit) break;
    }

    const readFrom = more ? (chosen.at(-1)?.first ?? 0) : 0;
    const sorted = found
      .filter(({ position }) => position >= readFrom)
      .sort((a, b) => b.position - a.position);
    const next = sorted.length > limit ? sorted[limit - 1]?.position : readFrom;
    // Streams arrive up to a second apart, so a page is cut by position and then put in order of time.
    const records = sorted.slice(0, limit).map(({ record }) => record);
    records.sort((a, b) => Date.parse(b.occurred_at) - Date.parse(a.occurred_at));
    return { entries: records.map(entryOf), next: next || null };
  }

  *#candidates(before: number, query: SearchQuery & { text: string }): Generator<Segment> {
    for (const segment of this.#segments.before(before, query.text)) {
      const facets = segment.facets.split("\n").filter(Boolean);
      if (facets.some((facet) => matches(facet, query, segment.named > 0))) yield segment;
    }
  }
}
