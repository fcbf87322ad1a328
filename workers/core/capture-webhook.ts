import { WorkerEntrypoint } from "cloudflare:workers";
import { CaptureReady } from "../../shared/monitors/capture.ts";
import { type Attempt, fail } from "../../shared/monitors/failure.ts";
import type { CaptureWebhookSettings } from "../../shared/monitors/monitor.ts";
import type { CaptureWebhookService } from "../../shared/monitors/service.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import { builtSettings, isEnabled } from "../../shared/platform/settings.ts";
import { reach } from "../../shared/platform/upstream.ts";
import type { Env } from "./env.ts";

export class CaptureWebhook extends WorkerEntrypoint<Env> implements CaptureWebhookService {
  async push({ payload }: Envelope<CaptureReady>): Promise<Attempt<null>> {
    const settings = builtSettings<CaptureWebhookSettings>();
    if (!settings.captureWebhook || !isEnabled(settings, "monitors"))
      return fail("delivery", "no_webhook", "No capture webhook is enabled.");
    // The caller handles hostile pages, so only a well-formed event gets into the private network.
    const event = CaptureReady.parse(payload);
    const response = await reach(settings.captureWebhook, this.env)("", {
      method: "POST",
      headers: { "content-type": "application/json", "idempotency-key": event.event_id },
      body: JSON.stringify(event),
    }).catch(() => undefined);
    if (!response) return fail("delivery", "unreachable", "The webhook could not be reached.");
    await response.body?.cancel();
    return response.ok
      ? { ok: true, value: null }
      : fail("delivery", "http_status", `The webhook answered ${response.status}.`);
  }
}
