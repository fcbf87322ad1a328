import { WorkerEntrypoint } from "cloudflare:workers";
import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import { stewardOf } from "../../durable-objects/base/steward.ts";
import type { Probe, ProbesService } from "../../shared/calls/service.ts";
import { type Env, indexOf } from "./env.ts";

export { Index } from "../../durable-objects/index/index.ts";
export { Pages } from "../../durable-objects/pages/pages.ts";
export { default } from "../../shared/platform/rpc-only.ts";
export { Knowledge } from "./knowledge.ts";
export { Librarian } from "./librarian.ts";

export class Probes extends WorkerEntrypoint<Env> implements ProbesService {
  probe(): Promise<Probe[]> {
    return indexOf(this.env).probe();
  }
}

export const Steward = stewardOf(() => [
  { binding: "INDEX", name: MAIN },
  { binding: "PAGES", name: MAIN },
]);
