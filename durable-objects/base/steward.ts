import { WorkerEntrypoint } from "cloudflare:workers";
import type { Bindings } from "../../shared/platform/settings.ts";
import type { StewardService } from "../../shared/platform/steward.ts";
import type { PantheonObject } from "./pantheon-object.ts";

export interface ObjectAddress {
  /** The Durable Object binding, such as `LEDGER`. */
  binding: string;
  name: string;
}

/** Each Worker with state exports a `Steward`, through which the console reaches all of its objects. */
export function stewardOf<Env extends Bindings>(
  objectsOf: (env: Env) => ObjectAddress[] | Promise<ObjectAddress[]>,
): new (
  ctx: ExecutionContext,
  env: Env,
) => StewardService {
  return class Steward extends WorkerEntrypoint<Env> implements StewardService {
    async flushAudit(): Promise<void> {
      await Promise.all((await objectsOf(this.env)).map((address) => this.#stub(address).flushAudit()));
    }

    #stub({ binding, name }: ObjectAddress): DurableObjectStub<PantheonObject> {
      return (this.env[binding] as DurableObjectNamespace<PantheonObject>).getByName(name);
    }
  };
}
