import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { InboxEnv } from "../../durable-objects/inbox/commands.ts";
import type { Inbox } from "../../durable-objects/inbox/inbox.ts";
import type { Channel } from "../../shared/channels/message.ts";
import type { ChannelsSettings } from "../../shared/channels/settings.ts";
import { sameSecret } from "../../shared/crypto/hash.ts";
import { builtSettings, secretOf } from "../../shared/platform/settings.ts";

const REPORT_GAP_MS = 100;

export interface Env extends InboxEnv {
  INBOX: DurableObjectNamespace<Inbox>;
}

export interface App {
  Bindings: Env;
}

export function settings(): ChannelsSettings {
  return builtSettings<ChannelsSettings>();
}

export function inboxOf(env: Env): DurableObjectStub<Inbox> {
  return env.INBOX.getByName(MAIN);
}

/** False if the Worker has no such secret. */
export function isSecret(env: Env, name: string, given: string | undefined): boolean {
  const expected = secretOf(env, name);
  return expected !== undefined && given !== undefined && sameSecret(given, expected);
}

const refusals = new Map<string, { unreported: number; reportedAtMs: number }>();

/** A flood of strangers reaches the Inbox as a few counts, so it cannot crowd out the owner's commands. */
export async function countRefusal(env: Env, channel: Channel, reason: string): Promise<void> {
  const key = `${channel} ${reason}`;
  const { unreported, reportedAtMs } = refusals.get(key) ?? { unreported: 0, reportedAtMs: 0 };
  const isDue = Date.now() - reportedAtMs >= REPORT_GAP_MS;
  refusals.set(
    key,
    isDue ? { unreported: 0, reportedAtMs: Date.now() } : { unreported: unreported + 1, reportedAtMs },
  );
  if (isDue) await inboxOf(env).countRefusal(channel, reason, unreported + 1);
}
