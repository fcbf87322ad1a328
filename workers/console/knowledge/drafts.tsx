import { type Context, Hono } from "hono";
import type { FC } from "hono/jsx";
import { reveal } from "../../../shared/calls/summary.ts";
import type { Draft, OpenedDraft } from "../../../shared/knowledge/service.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, respond } from "../context.ts";
import { page, refusalPage } from "../frame/page.tsx";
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
    {draft.trust && <p class="warn">This text came from the web. Accept it only if you believe it.</p>}
    {draft.edited && <p class="warn">It has been edited since {draft.workload} wrote it.</p>}
    <dl>
      <dt>Written by</dt>
      <dd>{draft.workload}</dd>
      <dt>Written at</dt>
      <dd>{draft.created_at}</dd>
      <dt>Source, as the writer names it</dt>
      <dd>{reveal(`${draft.provenance.source_type} ${draft.provenance.source_id}`)}</dd>
      <dt>Revision</dt>
      <dd>{draft.revision.slice(0, 12)}</dd>
    </dl>
    <pre>{reveal(draft.markdown)}</pre>
    <form method="post" action={`${draftPath(draft)}/accept`} class="actions">
      <input type="hidden" name="revision" value={draft.revision} />
      <button type="submit" class="primary">
        Accept
      </button>
      <button type="submit" formaction={`${draftPath(draft)}/reject`}>
        Reject
      </button>
    </form>
  </article>
);

async function inboxPage(c: Context<App>): Promise<Response> {
  const drafts = await librarianOf(c.env).drafts(envelope(null));
  return page(
    c,
    "Drafts",
    <>
      {drafts.length === 0 && <p class="card">No draft is waiting for you.</p>}
      {drafts.map((draft) => (
        <article class="card">
          <h2>
            <a href={draftPath(draft)}>{reveal(draft.title)}</a>
          </h2>
          <p>
            <Badges draft={draft} /> <span class="muted">by {draft.workload}</span>
          </p>
        </article>
      ))}
      {isOn(c.env, "index") && (
        <p>
          <a href="/index">The search index</a>
        </p>
      )}
    </>,
  );
}

export const draftRoutes: Hono<App> = new Hono<App>()
  .use("/drafts/*", needs("drafts"))
  .use("/api/drafts/*", needs("drafts"))
  .get("/drafts", inboxPage)
  .get("/drafts/:id", async (c) => {
    const id = c.req.param("id");
    const draft = await librarianOf(c.env).openDraft(envelope(id));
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
