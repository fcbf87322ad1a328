import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { Send } from "../platform/upstream.ts";

const Health = z.object({ version: z.string().optional() });
const SessionList = z.object({
  data: z.array(z.object({ id: z.string(), source: z.string(), started_at: z.number() })),
});
const Platforms = z.object({ platforms: z.object({ signal: z.object({ state: z.string().optional() }) }) });

const UNREACHABLE = refuse("connector_unavailable", "unreachable", "Hermes' API server does not answer.");
const WRONG_KEY = refuse(
  "connector_unavailable",
  "wrong_credential",
  "Hermes refuses the key. `hermes.secret` must name its API_SERVER_KEY.",
);
const CHANGED = refuse(
  "upstream_version_unsupported",
  "unexpected_answer",
  "Hermes' sessions API does not answer as expected.",
);

async function read(send: Send, path: string): Promise<Result<unknown>> {
  const response = await send(path).catch(() => undefined);
  const body = await response?.json().catch(() => undefined);
  if (!response || response.status >= 500) return UNREACHABLE;
  if (response.status === 401 || response.status === 403) return WRONG_KEY;
  return response.ok ? ok(body) : CHANGED;
}

export async function probeHermes(send: Send): Promise<Result<{ version?: string }>> {
  const [health, sessions] = await Promise.all([read(send, "/health"), read(send, "/api/sessions?limit=1")]);
  if (!health.ok) return health;
  if (!sessions.ok) return sessions;
  const { data } = Health.safeParse(health.value);
  return data && SessionList.safeParse(sessions.value).success ? ok(data) : CHANGED;
}

/** Whether Hermes runs its own Signal adapter. It does not say for which account. */
export async function listensToSignal(send: Send): Promise<Result<boolean>> {
  const health = await read(send, "/health/detailed");
  if (!health.ok) return health;
  const signal = Platforms.safeParse(health.value).data?.platforms.signal;
  // An adapter that is merely retrying would be listening a moment later.
  return ok(signal !== undefined && signal.state !== "disconnected" && signal.state !== "disabled");
}
