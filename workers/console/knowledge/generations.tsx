import { type Context, Hono } from "hono";
import * as z from "zod";
import { reveal } from "../../../shared/calls/summary.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, jsonBody, respond } from "../context.ts";
import { page, refusalPage } from "../frame/page.tsx";
import { operatorOnly } from "../login.tsx";
import { librarianOf, needs } from "./librarian.ts";

/** Short enough for a progress bar, which is drawn from the answers. */
const POLL_WAIT_MS = 200;

const BADGES: Record<string, string> = { active: "badge good", failed: "badge bad" };

async function indexPage(c: Context<App>): Promise<Response> {
  const { building, last, generations } = await librarianOf(c.env).status(envelope({ waitMs: 0 }));
  if (building) c.header("refresh", "2");
  return page(
    c,
    "Search index",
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
      <table>
        <thead>
          <tr>
            <th>Built</th>
            <th>Status</th>
            <th>Pages</th>
            <th>Chunks</th>
          </tr>
        </thead>
        <tbody>
          {generations.map(({ created_at, status, page_count, chunk_count }) => (
            <tr>
              <td>{created_at}</td>
              <td>
                <span class={BADGES[status] ?? "badge"}>{status}</span>
              </td>
              <td>{page_count}</td>
              <td>{chunk_count}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>,
  );
}

export const indexRoutes: Hono<App> = new Hono<App>()
  .use("/index/*", needs("index"))
  .use("/api/index/*", needs("index"))
  .get("/index", indexPage)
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
