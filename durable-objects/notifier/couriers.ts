import type { EmailRoute } from "../../shared/channels/message.ts";
import type { DeliveryRoute } from "../../shared/channels/owner-messages.ts";
import { type CoreSettings, isLiveRoute } from "../../shared/channels/settings.ts";
import { signalParts, wholeText } from "../../shared/channels/wording.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import type { Bindings } from "../../shared/platform/settings.ts";
import { reach } from "../../shared/platform/upstream.ts";
import { sendSignal } from "../../shared/signal/client.ts";
import type { NewNotice } from "./delivery-ledger.ts";

/** One way to the owner. */
export interface Courier {
  /** Asked when a notice is queued, and again before it is sent: the owner may have changed in between. */
  takes(notice: NewNotice): boolean;
  parts(notice: NewNotice): string[];
  send(part: string, notice: NewNotice): Promise<Result>;
}

const UNREACHABLE = refuse("connector_unavailable", "unreachable", "It does not answer.");
const REJECTED = refuse("connector_unavailable", "rejected", "It did not accept the message.");

function signalCourier(settings: CoreSettings, env: Bindings): Courier | undefined {
  const { signal } = settings;
  if (!signal?.owner || !signal.notices) return undefined;
  const { upstream, account, owner, approvals } = signal;
  return {
    takes({ kind, replyRoute }) {
      if (replyRoute) return isLiveRoute(settings, replyRoute);
      return approvals || (kind !== "prompt" && kind !== "outcome");
    },
    parts: signalParts,
    send: (part) => sendSignal(reach(upstream, env), account, owner, part),
  };
}

/** A plain-text POST, as ntfy takes it. */
function webhookCourier({ webhook }: CoreSettings, env: Bindings): Courier | undefined {
  if (!webhook) return undefined;
  return {
    takes: ({ replyRoute }) => replyRoute === undefined,
    parts: (notice) => [webhook.fullText ? wholeText(notice) : notice.brief],
    async send(body) {
      const headers = { "content-type": "text/plain; charset=utf-8", title: "Pantheon" };
      const response = await reach(webhook.upstream, env)("", { method: "POST", headers, body }).catch(
        () => undefined,
      );
      await response?.body?.cancel();
      return response?.ok ? ok(null) : response ? REJECTED : UNREACHABLE;
    },
  };
}

/** Only replies go by email. */
function emailCourier(settings: CoreSettings, env: Bindings): Courier | undefined {
  const from = settings.email?.address;
  if (!from) return undefined;
  return {
    takes: ({ replyRoute }) => replyRoute !== undefined && isLiveRoute(settings, replyRoute),
    parts: ({ body }) => [body],
    send(text, { replyRoute }) {
      const { recipient: to, subject, references } = replyRoute as EmailRoute;
      const headers = {
        "In-Reply-To": references.at(-1) ?? "",
        References: references.join(" "),
        // So that an out-of-office answer does not start a loop.
        "Auto-Submitted": "auto-replied",
      };
      return (env.EMAIL as SendEmail)
        .send({ from, to, subject: /^re:/i.test(subject) ? subject : `Re: ${subject}`, text, headers })
        .then(
          () => ok(null),
          () => REJECTED,
        );
    },
  };
}

export function couriersOf(
  settings: CoreSettings,
  env: Bindings,
): Record<DeliveryRoute, Courier | undefined> {
  return {
    signal: signalCourier(settings, env),
    webhook: webhookCourier(settings, env),
    email: emailCourier(settings, env),
  };
}
