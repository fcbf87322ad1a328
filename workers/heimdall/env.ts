import { MAIN } from "../../durable-objects/base/pantheon-object.ts";
import type { Ledger, LedgerEnv } from "../../durable-objects/ledger/ledger.ts";

export interface Env extends LedgerEnv {
  LEDGER: DurableObjectNamespace;
}

type Remote<Local> = {
  [Name in keyof Local]: Local[Name] extends (...args: infer Args) => infer Value
    ? (...args: Args) => Promise<Awaited<Value>>
    : never;
};

/** A fresh stub each time, because one that has seen an exception stays broken. */
export function ledgerOf(env: Env): Remote<Ledger> {
  return env.LEDGER.getByName(MAIN) as unknown as Remote<Ledger>;
}
