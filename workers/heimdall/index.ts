import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import { builtSettings } from "../../shared/platform/settings.ts";
import type { ScheduleSettings } from "../../shared/transcripts/settings.ts";
import { gateway } from "./gateway.ts";

export { Ledger } from "../../durable-objects/ledger/ledger.ts";
export { Schedules } from "../../durable-objects/schedules/schedules.ts";
export { ChannelDesk, ConsoleDesk, Probes } from "./desks.ts";
export { ScheduleDesk } from "./schedule-desk.ts";

/** In any workload but Muninn's, the schedules' object is never created. */
export const Steward = stewardOf(() => [
  { binding: "LEDGER", name: MAIN },
  ...(builtSettings<ScheduleSettings>().schedules ? [{ binding: "SCHEDULES", name: MAIN }] : []),
]);

/** The entrypoint for an address that other machines can reach. */
export const Exposed = { fetch: gateway(true).fetch };

export default { fetch: gateway(false).fetch };
