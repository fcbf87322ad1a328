import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { LockStateService, LoginsService, Visit } from "../../shared/identity/logins.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import type { Env } from "./env.ts";

export { Logins } from "../../durable-objects/logins/logins.ts";

export class LockState extends WorkerEntrypoint<Env> implements LockStateService {
  isLocked(): Promise<boolean> {
    return this.env.LOGINS.getByName(MAIN).isLocked();
  }
}

export class ConsoleLogins extends LockState implements LoginsService {
  newLink(): Promise<string> {
    return this.env.LOGINS.getByName(MAIN).newLink();
  }

  redeem({ payload }: Envelope<string>): Promise<string | null> {
    return this.env.LOGINS.getByName(MAIN).redeem(payload);
  }

  admits({ payload }: Envelope<Visit>): Promise<boolean> {
    return this.env.LOGINS.getByName(MAIN).admits(payload);
  }

  setLocked({ payload }: Envelope<boolean>): Promise<void> {
    return this.env.LOGINS.getByName(MAIN).setLocked(payload);
  }
}
