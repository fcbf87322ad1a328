import { hashJson, sha256 } from "../../shared/crypto/hash.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { ok, type Result, refuse } from "../../shared/errors/result.ts";
import type { JsonObject } from "../../shared/json/canonical.ts";
import type { Cause } from "../../shared/platform/envelope.ts";
import type { Prepared } from "../../shared/tools/connector.ts";
import type { Tool } from "./catalogue.ts";

/** One exact thing that could be done. */
export interface Action {
  tool: Tool;
  arguments: JsonObject;
  prepared: Prepared;
  argumentHash: string;
}

const NOTHING_TO_RESOLVE: Result<Prepared> = ok({ facts: null });
const PREPARE_FAILED = refuse(
  "connector_unavailable",
  "prepare_failed",
  "The connector did not answer. Nothing ran.",
);

/** Read-only. It runs when a call is asked for, and again before an approved one is sent. */
export async function prepareAction(tool: Tool, args: JsonObject, cause: Cause): Promise<Result<Action>> {
  const { policy, connector } = tool;
  const prepared =
    (await connector.prepare?.(policy.upstreamName, args, cause).catch((error) => {
      logFailure("Preparing a call", error);
      return PREPARE_FAILED;
    })) ?? NOTHING_TO_RESOLVE;
  if (!prepared.ok) return prepared;
  return ok({ tool, arguments: args, prepared: prepared.value, argumentHash: hashJson(args) });
}

/** All that an approval binds. */
export function actionHash({ tool, argumentHash, prepared }: Action): string {
  const { policy, connector, definitionHash } = tool;
  const bound = [
    policy.tool,
    argumentHash,
    connector.reference,
    policy.version,
    definitionHash,
    hashJson(prepared.facts),
  ];
  return sha256(bound.join("\n"));
}
