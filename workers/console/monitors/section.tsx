import { type Context, Hono } from "hono";
import { newId } from "../../../shared/crypto/ids.ts";
import { errorResponse, NOT_FOUND } from "../../../shared/errors/error.ts";
import { type Result, refuse } from "../../../shared/errors/result.ts";
import { describeFailure } from "../../../shared/monitors/failure.ts";
import type {
  CaptureDetail,
  MonitorDeskService,
  MonitorsOverview,
  RunAnswer,
} from "../../../shared/monitors/service.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, type Attention, type Env, respond, type Section } from "../context.ts";
import { livePage, page, refusalPage } from "../frame/page.tsx";
import { CaptureView, MonitorList, MonitorView } from "./views.tsx";

const NO_MONITORS = refuse("validation_failed", NOT_FOUND, "The manifest has no monitors.");

async function ask<Value>(
  env: Env,
  question: (desk: MonitorDeskService) => Promise<Result<Value>>,
): Promise<Result<Value>> {
  return env.MONITOR_DESK ? question(env.MONITOR_DESK as MonitorDeskService) : NO_MONITORS;
}

async function overviewOf(env: Env): Promise<MonitorsOverview> {
  const desk = env.MONITOR_DESK as MonitorDeskService | undefined;
  return desk?.overview(envelope(null)) ?? { monitors: [], webhook: null };
}

function run(env: Env, monitor_id: string): Promise<Result<RunAnswer>> {
  return ask(env, (desk) => desk.run(envelope({ monitor_id, idempotencyKey: newId("run") })));
}

function captureOf(c: Context<App>, capture_id: string): Promise<Result<CaptureDetail>> {
  const offset = Math.max(Number.parseInt(c.req.query("offset") ?? "", 10) || 0, 0);
  return ask(c.env, (desk) => desk.capture(envelope({ capture_id, offset })));
}

async function attention(env: Env): Promise<Attention[]> {
  const { monitors, webhook } = await overviewOf(env);
  const watched = monitors
    .filter(({ enabled }) => enabled)
    .map(({ monitor_id, streak, last_check }) => ({
      title: monitor_id,
      href: `/monitors/${monitor_id}`,
      streak,
      failure: last_check?.failure,
    }));
  return [...watched, { title: "The capture webhook", href: "/monitors", ...webhook }].flatMap(
    ({ title, href, streak, failure }) =>
      failure && streak?.told !== "nothing"
        ? [{ kind: "Monitor", title: `${title} is failing`, detail: describeFailure(failure), href }]
        : [],
  );
}

const routes = new Hono<App>()
  .get("/monitors", async (c) => {
    const overview = await overviewOf(c.env);
    return livePage(c, overview, () => ({ title: "Monitors", content: <MonitorList overview={overview} /> }));
  })
  .get("/monitors/:id", async (c) => {
    const detail = await ask(c.env, (desk) => desk.monitor(envelope(c.req.param("id"))));
    if (!detail.ok) return refusalPage(c, detail);
    const { baseline, monitor_id } = detail.value.monitor;
    return livePage(c, detail.value, async () => {
      const latest = baseline && (await captureOf(c, baseline.capture_id));
      const content = <MonitorView detail={detail.value} latest={latest?.ok ? latest.value : undefined} />;
      return { title: monitor_id, content };
    });
  })
  .post("/monitors/:id/run", async (c) => {
    const ran = await run(c.env, c.req.param("id"));
    return ran.ok ? c.redirect(`/monitors/${ran.value.monitor_id}`, 303) : refusalPage(c, ran);
  })
  .get("/captures/:id", async (c) => {
    const detail = await captureOf(c, c.req.param("id"));
    return detail.ok ? page(c, "Capture", <CaptureView detail={detail.value} />) : refusalPage(c, detail);
  })
  .get("/api/monitors", async (c) => Response.json(await overviewOf(c.env)))
  .get("/api/monitors/:id", async (c) =>
    respond(await ask(c.env, (desk) => desk.monitor(envelope(c.req.param("id"))))),
  )
  .post("/api/monitors/:id/run", async (c) => respond(await run(c.env, c.req.param("id"))))
  .get("/api/captures/:id", async (c) => respond(await captureOf(c, c.req.param("id"))))
  .get("/api/captures/:id/raw", async (c) => {
    const raw = await ask(c.env, (desk) => desk.raw(envelope(c.req.param("id"))));
    if (!raw.ok) return errorResponse(raw);
    // A download under a name that no browser opens as a page.
    const headers = {
      "content-type": "application/octet-stream",
      "content-disposition": `attachment; filename="${c.req.param("id")}.bin"`,
    };
    return new Response(raw.value, { headers });
  });

export const monitors: Section = {
  routes,
  link: ({ stewards }) =>
    stewards.includes("captures") ? { href: "/monitors", label: "Monitors" } : undefined,
  attention,
};
