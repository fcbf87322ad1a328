import { Hono } from "hono";
import type {
  ChannelRecordsService,
  Delivery,
  NoticeRecord,
} from "../../../shared/channels/owner-messages.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { App, Env, Section } from "../context.ts";
import { page } from "../frame/page.tsx";

const TONES: Record<Delivery["state"], string> = {
  sent: "good",
  waiting: "warn",
  failed: "bad",
  dropped: "muted",
};

function noticesOf(env: Env): Promise<NoticeRecord[]> {
  return (env.CHANNEL_RECORDS as ChannelRecordsService).notices(envelope(null));
}

function NoticeCard({ notice }: { notice: NoticeRecord }) {
  return (
    <article class="card">
      <pre>{notice.text || `A reply on ${notice.source}`}</pre>
      <p class="muted">
        {notice.created_at}{" "}
        {notice.deliveries.map(({ route, state, reason }) => (
          <span class={`badge ${TONES[state]}`}>{`${route}: ${state}${reason ? ` (${reason})` : ""}`}</span>
        ))}
      </p>
    </article>
  );
}

const routes = new Hono<App>()
  .get("/api/notices", async (c) => Response.json({ notices: await noticesOf(c.env) }))
  .get("/channels", async (c) => {
    const notices = await noticesOf(c.env);
    return page(
      c,
      "Messages",
      notices.length === 0 ? (
        <p class="card">Pantheon has sent you nothing yet.</p>
      ) : (
        notices.map((notice) => <NoticeCard notice={notice} />)
      ),
    );
  });

export const channels: Section = { routes, link: () => ({ href: "/channels", label: "Messages" }) };
