import { type Context, Hono } from "hono";
import type { FC } from "hono/jsx";
import type { Draft, OpenedDraft } from "../../../shared/knowledge/service.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { reveal } from "../../../shared/text/reveal.ts";
import { type App, respond } from "../context.ts";
import { livePage, page, refusalPage } from "../frame/page.tsx";
import { Text } from "../frame/text.tsx";
import { Ago, Moment } from "../frame/words.tsx";
import { isOn, librarianOf, needs } from "./librarian.ts";
import { review } from "./review.ts";

export function draftPath({ page_id }: Pick<Draft, "page_id">): string {
  return `/drafts/${encodeURIComponent(page_id)}`;
}

const Badges: FC<{ draft: Draft }> = ({ draft }) => (
  <>
    <span class="badge">{draft.type}</span> <span class="badge">{draft.classification}</span>{" "}
    {draft.trust && <span class="badge warn">{draft.trust}</span>}
  </>
);

const Unreadable: FC<{ id: string; message: string }> = ({ id, message }) => (
  <form method="post" action={`${draftPath({ page_id: id })}/dismiss`} class="card">
    <p>{message}</p>
    <button type="submit">Remove from the inbox, and leave the page as it is</button>
  </form>
);

const DraftCard: FC<{ draft: OpenedDraft }> = ({ draft }) => (
  <article class="card">
    <h2>{reveal(draft.title)}</h2>
    <p>
      <Badges draft={draft} />
    </p>
    {draft.trust && (
      <p class="warn">This text may have come from the web. Accept it only if you believe it.</p>
    )}
    {draft.edited && <p class="warn">It has been edited since {draft.workload} wrote it.</p>}
    <dl>
      <dt>Written by</dt>
      <dd>{draft.workload}</dd>
      <dt>Written at</dt>
      <dd>
        <Moment at={draft.created_at} />
      </dd>
      <dt>Source, as the writer names it</dt>
      <dd>{reveal(`${draft.provenance.source_type} ${draft.provenance.source_id}`)}</dd>
      <dt>Revision</dt>
      <dd>{draft.revision.slice(0, 12)}</dd>
    </dl>
    <pre>
      <Text value={draft.markdown} />
    </pre>
    <form method="post" action={`${draftPath(draft)}/accept`} class="actions">
      <input type="hidden" name="revision" value={draft.revision} />
      <button type="submit" formaction={`${draftPath(draft)}/reject`}>
        Reject
      </button>
      <button type="submit" class="primary">
        Accept
      </button>
    </form>
  </article>
);

async function inboxPage(c: Context<App>): Promise<Response> {
  const drafts = await librarianOf(c.env).drafts(envelope(null));
  return livePage(c, drafts, () => ({
    title: "Drafts",
    content: (
      <>
        {drafts.length === 0 && <p class="card">No draft is waiting for you.</p>}
        <ul class="rows">
          {drafts.map((draft) => (
            <li>
              <a href={draftPath(draft)}>
                <strong>{reveal(draft.title)}</strong>
                <span class={draft.trust ? "badge warn" : "badge"}>
                  {draft.trust ?? draft.classification}
                </span>
                <small>
                  {draft.type}, by {draft.workload}, <Ago at={draft.created_at} />
                </small>
              </a>
            </li>
          ))}
        </ul>
        {isOn(c.env, "index") && (
          <p>
            <a href="/index">The search index</a>
          </p>
        )}
      </>
    ),
  }));
}

export const draftRoutes: Hono<App> = new Hono<App>()
  .use("/drafts/*", needs("drafts"))
  .use("/api/drafts/*", needs("drafts"))
  .get("/drafts", inboxPage)
  .get("/drafts/:id", async (c) => {
    const id = c.req.param("id");
    const draft = await librarianOf(c.env).openDraft(envelope(id));
    // Not live: its form must keep naming the revision that the owner read.
    if (draft.ok) return page(c, "Draft", <DraftCard draft={draft.value} />);
    if (draft.code !== "conflict") return refusalPage(c, draft);
    return page(c, "Draft", <Unreadable id={id} message={draft.message} />, 409);
  })
  .get("/api/drafts", async (c) => c.json({ drafts: await librarianOf(c.env).drafts(envelope(null)) }))
  .get("/api/drafts/:id", async (c) =>
    respond(await librarianOf(c.env).openDraft(envelope(c.req.param("id")))),
  )
  .post("/drafts/:id/dismiss", async (c) => {
    await librarianOf(c.env).dismissDraft(envelope(c.req.param("id")));
    return c.redirect("/drafts", 303);
  })
  .post("/api/drafts/:id/dismiss", async (c) => {
    await librarianOf(c.env).dismissDraft(envelope(c.req.param("id")));
    return c.json(null);
  });

for (const verdict of ["accept", "reject"] as const) {
  draftRoutes.post(`/api/drafts/:id/${verdict}`, async (c) =>
    respond(await review(c.env, c.req.param("id"), verdict, await c.req.json().catch(() => undefined))),
  );
  draftRoutes.post(`/drafts/:id/${verdict}`, async (c) => {
    const done = await review(c.env, c.req.param("id"), verdict, await c.req.parseBody());
    return done.ok ? c.redirect("/drafts", 303) : refusalPage(c, done);
  });
}
