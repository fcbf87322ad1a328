import { Hono } from "hono";
import * as z from "zod";
import type { ChannelRecordsService, NoticeRecord } from "../../../shared/channels/owner-messages.ts";
import type { PairingService, TurnRecord } from "../../../shared/channels/service.ts";
import { errorResponse, NOT_FOUND } from "../../../shared/errors/error.ts";
import { refuse } from "../../../shared/errors/result.ts";
import { envelope } from "../../../shared/platform/envelope.ts";
import { type App, type Attention, type Env, jsonBody, type Section } from "../context.ts";
import { livePage } from "../frame/page.tsx";
import { operatorOnly } from "../login.tsx";
import { Messages } from "./messages.tsx";

const Listening = z
  .strictObject({ phrase: z.string().regex(/^[A-Z0-9]{4,32}$/), sender: z.guid().optional() })
  .nullable();

const NO_SIGNAL = refuse("validation_failed", NOT_FOUND, "The running deployment has no `signal`.");

function noticesOf(env: Env): Promise<NoticeRecord[]> {
  return (env.CHANNEL_RECORDS as ChannelRecordsService).notices(envelope(null));
}

function turnsOf(env: Env): Promise<TurnRecord[]> {
  return (env.CHANNEL_RECORDS as ChannelRecordsService).turns(envelope(null));
}

async function attention(env: Env): Promise<Attention[]> {
  const stuck = (await noticesOf(env))
    .flatMap(({ deliveries }) => deliveries)
    .filter(({ state, reason }) => state === "waiting" && reason);
  return stuck.map(({ route, reason, attempts }) => ({
    kind: "Delivery",
    title: `Messages to you are held up on ${route}`,
    detail: `Attempts: ${attempts}. Last result: ${reason}.`,
    href: "/channels",
  }));
}

const routes = new Hono<App>()
  .get("/api/notices", async (c) => Response.json({ notices: await noticesOf(c.env) }))
  .get("/api/turns", async (c) => Response.json({ turns: await turnsOf(c.env) }))
  .get("/channels", async (c) => {
    const [notices, turns] = await Promise.all([noticesOf(c.env), turnsOf(c.env)]);
    return livePage(c, [notices, turns], () => ({
      title: "Messages",
      content: <Messages notices={notices} turns={turns} />,
    }));
  })
  .use("/api/pairing", operatorOnly, async (c, next) => (c.env.PAIRING ? next() : errorResponse(NO_SIGNAL)))
  .get("/api/pairing", async (c) =>
    Response.json(await (c.env.PAIRING as PairingService).heard(envelope(null))),
  )
  .post("/api/pairing", async (c) => {
    const listening = await jsonBody(c, Listening);
    if (!listening.ok) return errorResponse(listening);
    await (c.env.PAIRING as PairingService).listen(envelope(listening.value));
    return Response.json(null);
  });

export const channels: Section = {
  routes,
  attention,
  link: () => ({ href: "/channels", label: "Messages" }),
};
