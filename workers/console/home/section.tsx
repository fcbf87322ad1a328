import { type Context, Hono } from "hono";
import type { FC } from "hono/jsx";
import type { Approval } from "../../../shared/calls/approval.ts";
import { pathOf, StateBadge } from "../approvals/card.tsx";
import { listApprovals, needsOwner } from "../approvals/desks.ts";
import type { App, Section } from "../context.ts";
import { Icon } from "../frame/icon.tsx";
import { ledgersOf, livePage } from "../frame/page.tsx";
import { Ago } from "../frame/words.tsx";
import { ActivityChart, BrokenChain, weekSummary } from "../history/chart.tsx";
import { AttentionList, gatherAttention } from "./attention.tsx";
import { queueCards } from "./queue.tsx";

const RECENT_SHOWN = 5;

const Recent: FC<{ approvals: Approval[] }> = ({ approvals }) => (
  <section id="recent">
    <h2>Recent requests</h2>
    <ul class="rows">
      {approvals.map((approval) => (
        <li id={`recent-${approval.approval_id}`}>
          <a href={pathOf(approval)}>
            <strong>{approval.tool_id}</strong>
            <StateBadge state={approval.state} />
            <small>
              {approval.workload_id} · <Ago at={approval.created_at} />
            </small>
          </a>
        </li>
      ))}
    </ul>
  </section>
);

async function homePage(c: Context<App>, sections: Section[]): Promise<Response> {
  const facts = await Promise.all([listApprovals(c.env), gatherAttention(c.env, sections), ledgersOf(c)]);
  const [{ answers: approvals, silent }, { items, failed }] = facts;
  // Oldest first, so that a new request never pushes an earlier one down.
  const open = approvals.filter(needsOwner).reverse();
  const recent = approvals.filter((approval) => !needsOwner(approval)).slice(0, RECENT_SHOWN);
  const unheard = [...silent, ...failed];
  return livePage(c, facts, async () => {
    const [cards, summary] = await Promise.all([queueCards(c.env, open), weekSummary(c.env)]);
    const content = (
      <div class="columns">
        <div>
          <div id="queue" data-queue>
            {cards}
          </div>
          <BrokenChain summary={summary} />
          {unheard.length > 0 && (
            <p id="unheard" class="card bad">
              No answer came from {unheard.join(", ")}. More may be waiting than is shown here.{" "}
              <a href="/health">See what is down</a>
            </p>
          )}
          {open.length + items.length + unheard.length === 0 && (
            <div id="clear" class="card empty">
              <Icon name="check" />
              <h2>Nothing is waiting for you</h2>
              <p class="muted">When an agent needs your approval, it appears here.</p>
            </div>
          )}
        </div>
        <div>
          {items.length > 0 && <AttentionList items={items} />}
          {summary && <ActivityChart summary={summary} />}
          {recent.length > 0 && <Recent approvals={recent} />}
        </div>
      </div>
    );
    return { title: "Now", content };
  });
}

/** What needs the owner now, here and in each of `sections`. */
export function homeOf(sections: Section[]): Section {
  return {
    routes: new Hono<App>().get("/", (c) => homePage(c, sections)),
    link: () => ({ href: "/", label: "Now", icon: "inbox" }),
  };
}
