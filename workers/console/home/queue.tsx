import type { JSX } from "hono/jsx/jsx-runtime";
import type { Approval } from "../../../shared/calls/approval.ts";
import { deskOf } from "../../../shared/calls/desks.ts";
import type { ConsoleDeskService } from "../../../shared/calls/service.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { Action, Summary } from "../approvals/action.tsx";
import { ApprovalCard } from "../approvals/card.tsx";
import type { Env } from "../context.ts";
import { answerOf, PATIENCE_MS } from "../ledgers.ts";

/** A longer request gets a page of its own. */
const LONGEST_IN_QUEUE = 8000;

/** Once a page has read this many characters or requests, it shows the rest by their summaries. */
const MAX_CHARACTERS_READ = 4_000_000;
const MAX_REQUESTS_READ = 12;

/** A card for each request. Details are read one at a time, because each may be megabytes. */
export async function queueCards(env: Env, open: Approval[]): Promise<JSX.Element[]> {
  const deadline = Date.now() + PATIENCE_MS;
  const cards = [];
  let read = 0;
  for (const approval of open) {
    const { approval_id, workload_id, state } = approval;
    const desk = deskOf<ConsoleDeskService>(env, workload_id);
    const mayRead = read < MAX_CHARACTERS_READ && cards.length < MAX_REQUESTS_READ && Date.now() < deadline;
    const detail = mayRead && (await answerOf(() => desk.detail(envelope(approval_id))));
    const size = detail ? (detail.arguments?.length ?? 0) + (detail.preview?.length ?? 0) : 0;
    read += size;
    const whole = detail && size <= LONGEST_IN_QUEUE ? detail : undefined;
    cards.push(
      <ApprovalCard id={`${state}-${approval_id}`} approval={approval} isWhole={whole !== undefined}>
        {whole ? <Action detail={whole} /> : <Summary summary={approval.semantic_summary} />}
      </ApprovalCard>,
    );
  }
  return cards;
}
