import type { BrokerDeskService } from "../../../shared/broker/service.ts";
import type { BrokerConsoleSettings } from "../../../shared/broker/settings.ts";
import type { Settings } from "../../../shared/platform/settings.ts";
import type { Env } from "../context.ts";

export function deskOf(env: Env): BrokerDeskService {
  return env.BROKER as BrokerDeskService;
}

/** What the manifest configures, or undefined if it has no broker. */
export function configuredIn(settings: Settings & BrokerConsoleSettings): BrokerConsoleSettings["broker"] {
  return settings.broker;
}
