import { breakBetween, type Head, nameOf } from "./chain.ts";
import type { AuditRecord } from "./record.ts";
import type { Shipment } from "./service.ts";

/** A record with the exact text that its hash covers. */
export interface Logged {
  line: string;
  record: AuditRecord;
}

/** The part of a shipment that is new, or why it does not continue the stream. */
export function continuation(
  head: Head,
  { stream, firstSequence, lines }: Shipment,
): { fresh: Logged[] } | { problem: string } {
  const known = Math.max(head.sequence + 1 - firstSequence, 0);
  // A shipment is sent again only because its reply was lost, and then it reaches at least as far.
  if (known > 0 && JSON.parse(lines[known - 1] ?? "{}").hash !== head.hash)
    return { problem: `${nameOf({ stream, ...head })} was replaced at its source` };

  const fresh: Logged[] = [];
  let previous = head;
  for (const line of lines.slice(known)) {
    const record: AuditRecord = JSON.parse(line);
    const problem =
      record.stream === stream
        ? breakBetween(previous, record, line)
        : `${stream} sent another stream's record`;
    if (problem) return { problem };
    fresh.push({ line, record });
    previous = record;
  }
  return { fresh };
}
