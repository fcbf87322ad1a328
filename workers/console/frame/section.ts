import { type Context, Hono } from "hono";
import { envelope } from "../../../shared/platform/envelope.ts";
import type { App, Section } from "../context.ts";
import { askLedgers, LONG_PATIENCE_MS, noAnswerFrom } from "../ledgers.ts";
import { livePage, refusalPage } from "./page.tsx";

async function setPaused(c: Context<App>, paused: boolean): Promise<Response> {
  const { answers, silent } = await askLedgers(c.env, (desk) => desk.setStops(envelope({ paused })), {
    limitMs: LONG_PATIENCE_MS,
  });
  const refusal = answers.find((answer) => !answer.ok);
  if (refusal) return refusalPage(c, refusal);
  if (silent.length > 0) {
    const done = paused ? "paused" : "resumed";
    return refusalPage(c, noAnswerFrom(silent, `It may not be ${done}. Every other workload is.`));
  }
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
