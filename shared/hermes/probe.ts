import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { Send } from "../platform/upstream.ts";
import { getJson, HERMES_UNREACHABLE } from "./api.ts";

const Health = z.object({ version: z.string().optional() });
const SessionList = z.object({
  data: z.array(z.object({ id: z.string(), source: z.string(), started_at: z.number() })),
});
const Platforms = z.object({ platforms: z.object({ signal: z.object({ state: z.string().optional() }) }) });

const CHANGED = refuse(
  "upstream_version_unsupported",
  "unexpected_answer",
  "Hermes' API does not have the routes that Pantheon uses.",
);

/** To a probe, a status that is neither an outage nor about the key means another version. */
async function read<Schema extends z.ZodType>(
  send: Send,
  path: string,
  schema: Schema,
): Promise<Result<z.output<Schema>>> {
  const answer = await getJson(send, path, schema);
  if (answer.ok || !answer.reason.startsWith("status_")) return answer;
  return answer.reason.startsWith("status_5") ? HERMES_UNREACHABLE : CHANGED;
}

export async function probeHermes(send: Send): Promise<Result<{ version?: string }>> {
  const [health, sessions] = await Promise.all([
    read(send, "/health", Health),
    read(send, "/api/sessions?limit=1", SessionList),
  ]);
  return health.ok && !sessions.ok ? sessions : health;
}

/** Whether Hermes runs its own Signal adapter. It does not say for which account. */
export async function listensToSignal(send: Send): Promise<Result<boolean>> {
  const health = await read(send, "/health/detailed", z.unknown());
  if (!health.ok) return health;
  const signal = Platforms.safeParse(health.value).data?.platforms.signal;
  // An adapter that is merely retrying would be listening a moment later.
  return ok(signal !== undefined && signal.state !== "disconnected" && signal.state !== "disabled");
}
