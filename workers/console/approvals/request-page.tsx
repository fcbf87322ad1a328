import type { Context } from "hono";
import type { FC } from "hono/jsx";
import type { ApprovalDetail } from "../../../shared/calls/service.ts";
import { counted } from "../../../shared/text/counted.ts";
import type { App } from "../context.ts";
import { isUpdate, ledgersOf, livePage, refusalView } from "../frame/page.tsx";
import { Text } from "../frame/text.tsx";
import { Moment } from "../frame/words.tsx";
import { Action } from "./action.tsx";
import { ApprovalCard } from "./card.tsx";
import { detailOf, listApprovals, needsOwner } from "./desks.ts";
import { Outcome } from "./outcome.tsx";

const Particulars: FC<{ detail: ApprovalDetail }> = ({ detail: { approval, purpose } }) => (
  <section class="card">
    <h2>About this request</h2>
    <dl>
      <dt>Stated purpose</dt>
      <dd>
        <Text value={purpose} />
      </dd>
      <dt>Asked</dt>
      <dd>
        <Moment at={approval.created_at} />
      </dd>
      {approval.decided_at && (
        <>
          <dt>Decided {approval.decided_via === "signal" ? "on Signal" : "in the console"}</dt>
          <dd>
            <Moment at={approval.decided_at} />
          </dd>
        </>
      )}
      <dt>Record</dt>
      <dd>
        <a href={`/history/${approval.approval_id}`}>Follow it step by step</a>
      </dd>
    </dl>
  </section>
);

export async function requestPage(c: Context<App>, id: string): Promise<Response> {
  const [{ answers: all }, ledgers] = await Promise.all([listApprovals(c.env), ledgersOf(c)]);
  const others = all.filter((other) => needsOwner(other) && other.approval_id !== id).length;
  return livePage(c, all, async () => {
    const found = await detailOf(c.env, id);
    if (!found.ok) return refusalView(found);
    const detail = found.value;
    const { approval } = detail;
    const isPaused = ledgers.answers.some(
      ({ workload, paused }) => paused && workload === approval.workload_id,
    );
    return {
      title: `Request ${approval.short_id}`.trim(),
      isBusy: approval.state === "running" || (approval.state === "approved" && !isPaused),
      content: (
        <>
          <ApprovalCard id="request" approval={approval} isWhole>
            <Outcome detail={detail} isPaused={isPaused} />
            {/* Arguments are frozen and may be megabytes, so an update does not carry them again. */}
            <div id="action" data-frozen>
              {!isUpdate(c) && <Action detail={detail} />}
            </div>
          </ApprovalCard>
          {!needsOwner(approval) && others > 0 && (
            <p class="actions">
              <a class="button" href="/">
                Go to {counted(others, "more request")}
              </a>
            </p>
          )}
          <Particulars detail={detail} />
        </>
      ),
    };
  });
}
