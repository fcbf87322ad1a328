import { randomUUID } from "node:crypto";
import type { UpstreamEntry } from "../../shared/manifest/fields.ts";
import { reach, type Send, secretNamesOf } from "../../shared/platform/upstream.ts";
import type { Stage } from "../gates/capability.ts";
import { serveFor } from "../gates/loopback.ts";

const HOP_HEADERS = ["host", "connection", "content-length", "content-encoding", "transfer-encoding"];

function endToEnd(headers: Headers): [string, string][] {
  return [...headers].filter(([name]) => !HOP_HEADERS.includes(name));
}

async function forward(request: Request, upstream: UpstreamEntry, body?: string): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const init = {
    method: request.method,
    headers: endToEnd(request.headers),
    body,
    redirect: "manual",
  } as const;
  const response = await fetch(upstream.url.replace(/\/+$/, "") + pathname + search, init).catch(
    () => undefined,
  );
  if (!response) return new Response(null, { status: 503 });
  return new Response(response.body, { status: response.status, headers: endToEnd(response.headers) });
}

/** Several capabilities share one stage, and so one relay of each kind. */
export function oncePerStage<Value>(make: (stage: Stage) => Value): (stage: Stage) => Value {
  const made = new WeakMap<Stage, Value>();
  return (stage) => {
    if (!made.has(stage)) made.set(stage, make(stage));
    return made.get(stage) as Value;
  };
}

interface HermesRelay {
  /** The turns that Hermes was sent. */
  turns: { sessionId: string; body: string }[];
  /** A turn that mentions one of these is turned away, as when Hermes restarts. */
  held: Set<string>;
  /** Whether the real Hermes has been unreachable, or has refused the key. */
  hasFailed: boolean;
  direct: Send;
}

/** Puts the user's Hermes behind a relay that counts turns, and afterwards deletes the sessions that they made. */
export const stageHermes = oncePerStage(async (stage): Promise<HermesRelay> => {
  const { manifest, input, secret } = stage.real;
  const hermes = manifest.hermes as NonNullable<typeof manifest.hermes>;
  const secrets = Object.fromEntries(secretNamesOf(hermes).map((name) => [name, secret(name)]));
  const direct = reach({ ...hermes, timeoutMs: hermes.timeout }, secrets);
  const relay: HermesRelay = { turns: [], held: new Set(), hasFailed: false, direct };

  const url = await serveFor(stage, async (request) => {
    const body = (await request.text()) || undefined;
    const sessionId = request.headers.get("x-hermes-session-id");
    if (sessionId && [...relay.held].some((marker) => body?.includes(marker)))
      return new Response(null, { status: 503 });
    const response = await forward(request, hermes, body);
    if (sessionId && body && response.status !== 429) relay.turns.push({ sessionId, body });
    const { ok, status } = response;
    relay.hasFailed ||= sessionId ? !ok && status !== 429 : status === 401 || status === 403 || status >= 500;
    return response;
  });
  stage.onStop(() => {
    const sessions = new Set(relay.turns.map(({ sessionId }) => encodeURIComponent(sessionId)));
    return Promise.allSettled([...sessions].map((id) => direct(`/api/sessions/${id}`, { method: "DELETE" })));
  });
  stage.manifest.hermes = { ...input.hermes, url, workload: undefined };
  return relay;
});

interface SignalRelay {
  /** The synthetic owner's UUID. */
  owner: string;
  sent: { recipients: string[]; message: string }[];
}

/** Reads go to the user's Signal API. Sends stop here, because a synthetic owner has no phone. */
export const stageSignal = oncePerStage(async (stage): Promise<SignalRelay> => {
  const { manifest, input } = stage.real;
  const signal = manifest.signal as NonNullable<typeof manifest.signal>;
  const relay: SignalRelay = { owner: randomUUID(), sent: [] };
  const url = await serveFor(stage, async (request) => {
    if (request.method === "GET") return forward(request, signal);
    relay.sent.push(await request.json());
    return Response.json({ timestamp: String(Date.now()) }, { status: 201 });
  });
  stage.manifest.owner.signal = relay.owner;
  stage.manifest.signal = {
    ...input.signal,
    url,
    account: signal.account,
    chat: signal.chat,
    approvals: signal.approvals,
  };
  // For the probe that Hermes does not listen to the same account.
  if (manifest.hermes) await stageHermes(stage);
  return relay;
});
