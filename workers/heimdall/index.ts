import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import { gateway } from "./gateway.ts";

export { Ledger } from "../../durable-objects/ledger/ledger.ts";
export { ChannelDesk, ConsoleDesk, Probes } from "./desks.ts";

export const Steward = stewardOf(() => [{ binding: "LEDGER", name: MAIN }]);

/** The entrypoint for an address that other machines can reach. */
export const Exposed = { fetch: gateway(true).fetch };

export default { fetch: gateway(false).fetch };
