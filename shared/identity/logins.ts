import type { Envelope } from "../platform/envelope.ts";
import { DAY_MS, HOUR_MS } from "../platform/time.ts";

/** The operator's key to the console's API. */
export const CONSOLE_TOKEN = "PANTHEON_CONSOLE_TOKEN";

export const LINK_LIFETIME_MS = HOUR_MS;
export const SESSION_LIFETIME_MS = 7 * DAY_MS;

/** One request from a browser to the local console. */
export interface Visit {
  /** From the cookie, which browsers also send to every other port of the host. */
  session: string;
  /** From the console's script, which keeps it where only the console's own port can read it. */
  browserKey: string | undefined;
  isChange: boolean;
}

/** Core's `LockState` entrypoint: all that a channel may know of logins. */
export interface LockStateService {
  isLocked(request: Envelope): Promise<boolean>;
}

/** Core's `ConsoleLogins` entrypoint. */
export interface LoginsService extends LockStateService {
  newLink(request: Envelope): Promise<string>;
  redeem(request: Envelope<string>): Promise<string | null>;
  admits(request: Envelope<Visit>): Promise<boolean>;
  setLocked(request: Envelope<boolean>): Promise<void>;
}
