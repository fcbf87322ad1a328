import * as z from "zod";
import type { Channel } from "../channels/message.ts";
import type { Mailbox } from "../channels/settings.ts";
import {
  HttpUrl,
  Name,
  PositiveDuration,
  type Problem,
  Quoted,
  Rate,
  SecretName,
  upstreamFields,
} from "./fields.ts";
import type { Manifest } from "./manifest.ts";

const PhoneNumber = Quoted.transform((text) => text.replace(/[\s().-]/g, "")).pipe(
  z.string().regex(/^\+[1-9]\d{6,14}$/, 'write the number with its country code, like "+15550100000"'),
);

const EmailAddress = z.email().toLowerCase();

export const channelFields = {
  hermes: z
    .strictObject({
      ...upstreamFields,
      turn_timeout: PositiveDuration.prefault("15m").describe("How long one turn may take"),
      workload: Name.optional().describe("The workload as which Hermes calls tools; by default, ody"),
    })
    .optional(),
  signal: z
    .strictObject({
      ...upstreamFields,
      account: PhoneNumber.describe(
        "The number that signal-cli is registered with, which is not the owner's",
      ),
      chat: z.boolean().default(false),
      approvals: z.boolean().default(false),
      hermes_account: PhoneNumber.optional().describe(
        "The other number that Hermes' own Signal adapter uses",
      ),
    })
    .optional(),
  chat: z
    .strictObject({
      enabled: z.boolean().default(true),
      open_webui: z
        .strictObject({
          secret: SecretName.describe("Open WebUI's FORWARD_USER_INFO_HEADER_JWT_SECRET"),
          user: Quoted.min(1)
            .optional()
            .describe("The owner's user id there; by default, owner.email is matched"),
        })
        .optional(),
    })
    .prefault({}),
  affine_ai: z.boolean().default(false).describe("Whether AFFiNE AI may talk to Hermes"),
  email: z
    .strictObject({
      address: EmailAddress.describe("The address that Email Routing sends to the channels Worker"),
      sender: EmailAddress.optional().describe("The one address that may write; by default, owner.email"),
      resolver: HttpUrl.default("https://cloudflare-dns.com/dns-query").describe(
        "DNS over HTTPS, for DKIM keys",
      ),
    })
    .optional(),
  notifications: z
    .strictObject({
      rate_limit: Rate.prefault("20/h").describe("How often each workload may call owner.notify"),
      webhook: z
        .strictObject({
          ...upstreamFields,
          full_text: z.boolean().default(false).describe("Send whole messages, and not just a console link"),
        })
        .optional(),
    })
    .prefault({}),
};

export function channelProblems(manifest: Manifest): Problem[] {
  const { hermes, signal, chat, affine_ai, email, owner, workloads } = manifest;
  const problems: Problem[] = [];
  const unless = (isRight: unknown, path: string, message: string): void => {
    if (!isRight) problems.push({ path: path.split("."), message });
  };

  const talkers = { "signal.chat": signal?.chat, "chat.open_webui": chat.open_webui, affine_ai, email };
  for (const [path, isWanted] of Object.entries(talkers))
    unless(!isWanted || hermes, path, "this channel leads to Hermes. Add `hermes`, with its url and secret.");
  if (hermes?.workload)
    unless(
      Object.hasOwn(workloads, hermes.workload),
      "hermes.workload",
      "there is no workload of that name.",
    );
  if (signal) {
    const message = "Hermes must not listen to Pantheon's account: its /approve releases a shell command.";
    unless(signal.hermes_account !== signal.account, "signal.hermes_account", message);
  }
  if (chat.open_webui)
    unless(
      chat.open_webui.user ?? owner.email,
      "chat.open_webui",
      "say who the owner is: add `user`, or owner.email.",
    );
  if (email) {
    const sender = email.sender ?? owner.email;
    unless(sender, "email", "say who may write: add `sender`, or owner.email.");
    unless(sender !== email.address, "email.address", "this must differ from the sender's address.");
  }
  return problems;
}

export function wantsChannel(
  { hermes, signal, chat, email, affine_ai }: Manifest,
  channel: Channel,
): boolean {
  return Boolean(hermes && { signal: signal?.chat, webui: chat.enabled, email, affine: affine_ai }[channel]);
}

export function mailboxOf({ email, owner }: Manifest): Mailbox | undefined {
  const sender = email?.sender ?? owner.email;
  return email && sender ? { address: email.address, sender } : undefined;
}

export function hermesWorkloadOf({ hermes, workloads }: Manifest): string | undefined {
  return hermes?.workload ?? ("ody" in workloads ? "ody" : undefined);
}
