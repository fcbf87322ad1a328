import { parseCommand, useTheConsole } from "../../shared/channels/command.ts";
import { CHANNEL_OFF } from "../../shared/channels/settings.ts";
import { TOO_LARGE } from "../../shared/errors/error.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import { envelope } from "../../shared/platform/envelope.ts";
import { reach } from "../../shared/platform/upstream.ts";
import { countRefusal, type Env, settings } from "./env.ts";

const MAX_EMAIL_BYTES = 10_000_000;

const TOO_BIG = refuse(
  "validation_failed",
  TOO_LARGE,
  `A message may be ${MAX_EMAIL_BYTES / 1e6} MB at most.`,
);
const WRONG_ADDRESS = refuse("policy_denied", "wrong_address", "There is no such mailbox.");

async function take(message: ForwardableEmailMessage, env: Env): Promise<Result> {
  const { email, channels, consoleUrl } = settings();
  if (!email || !channels.includes("email")) return CHANNEL_OFF;
  if (message.to.toLowerCase() !== email.address) return WRONG_ADDRESS;
  if (message.rawSize > MAX_EMAIL_BYTES) return TOO_BIG;

  // The mail libraries are most of this Worker, and no other channel should wait for them to load.
  const { readLetter } = await import("../../shared/email/letter.ts");
  const raw = Buffer.from(await new Response(message.raw).arrayBuffer());
  const read = await readLetter(raw, email, reach(email.resolver, env), Date.now());
  if (!read.ok) return read;
  const { letter, said } = read.value;
  if (!parseCommand(said) && !parseCommand(letter.text.replace(/^Subject: /, "")))
    return env.CONVERSATIONS.accept(envelope(letter));
  await env.CONVERSATIONS.reply(
    envelope({ key: letter.key, route: letter.route, text: `Pantheon: ${useTheConsole(consoleUrl)}` }),
  );
  return ok(null);
}

/** A refusal bounces the message. An exception leaves it with the sending server, which tries again. */
export async function receiveEmail(message: ForwardableEmailMessage, env: Env): Promise<void> {
  const taken = await take(message, env);
  if (taken.ok) return;
  await message.setReject(taken.message);
  await countRefusal(env, "email", taken.reason);
}
