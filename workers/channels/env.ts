import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { InboxEnv } from "../../durable-objects/inbox/commands.ts";
import type { Inbox } from "../../durable-objects/inbox/inbox.ts";
import type { Channel } from "../../shared/channels/message.ts";
import type { ChannelsSettings } from "../../shared/channels/settings.ts";
import { sameSecret } from "../../shared/crypto/hash.ts";
import { FloodCounter } from "../../shared/platform/flood-counter.ts";
import { builtSettings, secretOf } from "../../shared/platform/settings.ts";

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

const refusals = new FloodCounter();

export async function countRefusal(env: Env, channel: Channel, reason: string): Promise<void> {
  const count = refusals.add(`${channel} ${reason}`, Date.now());
  if (count > 0) await inboxOf(env).countRefusal(channel, reason, count);
}
