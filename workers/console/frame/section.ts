import { type Context, Hono } from "hono";
import type { App, Section } from "../context.ts";
import { setStops } from "../operations/stops.ts";
import { livePage, refusalPage } from "./page.tsx";

async function setPaused(c: Context<App>, paused: boolean): Promise<Response> {
  const changed = await setStops(c.env, { paused });
  if (!changed.ok) return refusalPage(c, changed);
  const { back } = await c.req.parseBody();
  const target = URL.parse(String(back ?? "/"), c.req.url);
  return c.redirect(target?.origin === new URL(c.req.url).origin ? target.href : "/", 303);
}

/** What every page's header needs. */
export const frame: Section = {
  routes: new Hono<App>()
    .get("/frame", (c) => livePage(c, null, () => ({ title: "Pantheon", content: null })))
    .post("/pause", (c) => setPaused(c, true))
    .post("/resume", (c) => setPaused(c, false)),
};
