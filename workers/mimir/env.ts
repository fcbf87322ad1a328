import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { IndexEnv } from "../../durable-objects/index/embedded-source.ts";
import type { Index } from "../../durable-objects/index/index.ts";
import type { Pages } from "../../durable-objects/pages/pages.ts";

export interface Env extends IndexEnv {
  INDEX: DurableObjectNamespace<Index>;
}

type Remote<Local> = {
  [Name in keyof Local]: Local[Name] extends (...args: infer Args) => infer Value
    ? (...args: Args) => Promise<Awaited<Value>>
    : never;
};

export function indexOf(env: Env): Remote<Index> {
  return env.INDEX.getByName(MAIN) as unknown as Remote<Index>;
}

export function pagesOf(env: Env): Remote<Pages> {
  return env.PAGES.getByName(MAIN) as unknown as Remote<Pages>;
}
