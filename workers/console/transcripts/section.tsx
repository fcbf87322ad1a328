import { Hono } from "hono";
import * as z from "zod";
import { ok, type Result } from "../../../shared/errors/result.ts";
import { validate } from "../../../shared/errors/validate.ts";
import { word } from "../../../shared/manifest/fields.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import {
  SCHEDULES_OFF,
  type ScheduleDeskService,
  TRANSCRIPTS_OFF,
  type TranscriptDeskService,
} from "../../../shared/transcripts/service.ts";
import { RUN_KINDS } from "../../../shared/transcripts/settings.ts";
import { type App, type Env, respond, type Section, settings } from "../context.ts";
import { livePage, refusalPage } from "../frame/page.tsx";
import { Overview, type OverviewProps } from "./overview.tsx";

const ExportBody = z.strictObject({ canary: z.string().trim().min(1).max(256).optional() });
const DropBody = z.strictObject({ what: word(["message", "window"]) });
const RunBody = z.strictObject({ kind: word(RUN_KINDS) });

const deskOf = (env: Env): TranscriptDeskService | undefined =>
  env.TRANSCRIPT_DESK as TranscriptDeskService | undefined;
const schedulesOf = (env: Env): ScheduleDeskService | undefined =>
  env.SCHEDULE_DESK as ScheduleDeskService | undefined;

async function overviewOf(env: Env): Promise<Result<OverviewProps["status"]>> {
  const [status, runs = []] = await Promise.all([
    deskOf(env)?.status(envelope(null)),
    schedulesOf(env)?.runs(envelope(null)),
  ]);
  return status ? ok({ ...status, runs }) : TRANSCRIPTS_OFF;
}

type Act = (env: Env, input: unknown, id: string) => Promise<Result<unknown>>;

const ACTIONS: Record<string, Act> = {
  async "/transcripts/export"(env, input) {
    const body = validate(ExportBody, input ?? {});
    return body.ok ? (deskOf(env)?.export(envelope(body.value)) ?? TRANSCRIPTS_OFF) : body;
  },
  async "/transcripts/deferred/:id/drop"(env, input, id) {
    const body = validate(DropBody, input);
    return body.ok
      ? (deskOf(env)?.drop(envelope({ deferral_id: id, ...body.value })) ?? TRANSCRIPTS_OFF)
      : body;
  },
  async "/transcripts/runs"(env, input) {
    const body = validate(RunBody, input);
    return body.ok ? (schedulesOf(env)?.runNow(envelope(body.value.kind)) ?? SCHEDULES_OFF) : body;
  },
};

const routes = new Hono<App>()
  .get("/api/transcripts", async (c) => respond(await overviewOf(c.env)))
  .get("/transcripts", async (c) => {
    const status = await overviewOf(c.env);
    if (!status.ok) return refusalPage(c, status);
    return livePage(c, status.value, () => ({
      title: "Transcripts",
      content: <Overview status={status.value} capabilities={settings().capabilities} />,
    }));
  });

for (const [path, act] of Object.entries(ACTIONS)) {
  routes.post(`/api${path}`, async (c) => {
    // A body that is not JSON must not pass for an empty one, which exports everything.
    const input = (await c.req.text()) === "" ? undefined : await c.req.json().catch(() => "");
    return respond(await act(c.env, input, c.req.param("id") ?? ""));
  });
  routes.post(path, async (c) => {
    const done = await act(c.env, await c.req.parseBody(), c.req.param("id") ?? "");
    return done.ok ? c.redirect("/transcripts", 303) : refusalPage(c, done);
  });
}

export const transcripts: Section = {
  routes,
  link: ({ stewards }) =>
    stewards.includes("transcripts") ? { href: "/transcripts", label: "Transcripts" } : undefined,
  async attention(env) {
    const count = await deskOf(env)?.deferredCount(envelope(null));
    if (!count) return [];
    const title = count === 1 ? "A conversation is held back" : `${count} conversations are held back`;
    return [
      {
        kind: "Transcript",
        title,
        detail: "Muninn gets no more of it until you decide.",
        href: "/transcripts",
      },
    ];
  },
};
