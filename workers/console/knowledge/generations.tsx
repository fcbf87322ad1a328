import { Hono } from "hono";
import type { FC } from "hono/jsx";
import * as z from "zod";
import type { IndexStatus } from "../../../shared/knowledge/indexing/generation.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { counted } from "../../../shared/text/counted.ts";
import { reveal } from "../../../shared/text/reveal.ts";
import { type App, jsonBody, respond } from "../context.ts";
import { livePage, refusalPage } from "../frame/page.tsx";
import { Moment } from "../frame/words.tsx";
import { operatorOnly } from "../login.tsx";
import { librarianOf, needs } from "./librarian.ts";

/** Short enough for a progress bar, which is drawn from the answers. */
const POLL_WAIT_MS = 200;

const BADGES: Record<string, string> = { active: "badge good", failed: "badge bad" };

const Generations: FC<IndexStatus> = ({ building, last, generations }) => (
  <>
    {building && (
      <p class="card">
        Building: {building.phase}{" "}
        <progress aria-label="Progress" value={building.done} max={building.total} />
      </p>
    )}
    {last?.generation.problems && (
      <section class="card">
        <h2>The last build failed</h2>
        <ul>
          {last.generation.problems.map((problem) => (
            <li>{reveal(problem)}</li>
          ))}
        </ul>
      </section>
    )}
    <form method="post" action="/index/rebuild" class="actions">
      <button type="submit">Look for changes now</button>
    </form>
    <h2>Generations</h2>
    <ul class="rows">
      {generations.map(({ created_at, status, page_count, chunk_count }) => (
        <li>
          <div>
            <strong>
              <Moment at={created_at} />
            </strong>
            <span class={BADGES[status] ?? "badge"}>{status}</span>
            <small>
              {counted(page_count, "page")}, {counted(chunk_count, "chunk")}
            </small>
          </div>
        </li>
      ))}
    </ul>
  </>
);

export const indexRoutes: Hono<App> = new Hono<App>()
  .use("/index/*", needs("index"))
  .use("/api/index/*", needs("index"))
  .get("/index", async (c) => {
    const status = await librarianOf(c.env).status(envelope({ waitMs: 0 }));
    return livePage(c, status, () => ({
      title: "Search index",
      content: <Generations {...status} />,
      isBusy: status.building !== undefined,
    }));
  })
  .post("/index/rebuild", async (c) => {
    const started = await librarianOf(c.env).rebuild(envelope({ force: false }));
    return started.ok ? c.redirect("/index", 303) : refusalPage(c, started);
  })
  .get("/api/index", async (c) =>
    Response.json(
      await librarianOf(c.env).status(envelope({ waitMs: c.req.query("wait") ? POLL_WAIT_MS : 0 })),
    ),
  )
  .post("/api/index/rebuild", async (c) => {
    const body = await jsonBody(c, z.strictObject({ force: z.boolean().default(false) }));
    return respond(body.ok ? await librarianOf(c.env).rebuild(envelope(body.value)) : body);
  })
  .post("/api/index/rollback", operatorOnly, async (c) =>
    respond(await librarianOf(c.env).rollBack(envelope(null))),
  )
  .post("/api/index/delete", operatorOnly, async (c) =>
    respond(await librarianOf(c.env).deleteIndex(envelope(null))),
  );
