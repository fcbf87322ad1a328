import type { JSX } from "hono/jsx/jsx-runtime";
import type { Approval } from "../../../shared/calls/approval.ts";
import { deskOf } from "../../../shared/calls/desks.ts";
import type { ApprovalDetail, ConsoleDeskService } from "../../../shared/calls/service.ts";
import { answerOf, PATIENCE_MS } from "../../../shared/platform/ask.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { Action, Summary } from "../approvals/action.tsx";
import { ApprovalCard } from "../approvals/card.tsx";
import type { Env } from "../context.ts";

/** A longer request gets a page of its own. */
const LONGEST_IN_QUEUE = 8000;

/** Once a page has read this many characters or requests, it shows the rest by their summaries. */
const MAX_CHARACTERS_READ = 4_000_000;
// Cloudflare allows one request 32 calls to other Workers, and the rest of the page needs its share.
const MAX_REQUESTS_READ = 8;

function sizeOf({ arguments: json = "", sentence = "", preview = "" }: ApprovalDetail): number {
  return json.length + sentence.length + preview.length;
}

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
    const size = detail ? sizeOf(detail) : 0;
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
