import { ok, type Result } from "../errors/result.ts";
import type { JsonObject } from "../json/canonical.ts";
import { textBlock } from "../mcp/outcome.ts";
import type { Dispatch, Outcome } from "./connector.ts";
import type { Offered, UpstreamConnector } from "./definition.ts";
import type { Scrubber } from "./scrub.ts";

const NOTICE = textBlock("Pantheon removed the connector's own secret from this result.");

/** Keeps a connector's secrets out of its results and definitions, before either is stored or shown. */
export function scrubbed(connector: UpstreamConnector, scrubber: Scrubber): UpstreamConnector {
  if (scrubber.isIdle) return connector;
  return {
    reference: connector.reference,
    ping: () => connector.ping(),
    identify: () => connector.identify(),
    listen: () => connector.listen(),
    close: () => connector.close(),

    async definitions(wanted?: string[]): Promise<Result<Offered[]>> {
      const offered = await connector.definitions(wanted);
      if (!offered.ok) return offered;
      const clean = (tool: Offered): Offered =>
        JSON.parse(JSON.stringify(scrubber.json(JSON.stringify(tool)) ?? tool));
      return ok(offered.value.map(clean));
    },

    async call(tool: string, args: JsonObject, dispatch: Dispatch): Promise<Outcome> {
      const outcome = await connector.call(tool, args, dispatch);
      if (outcome.kind !== "answered") return outcome;
      const result = scrubber.json(outcome.result) as { content?: unknown[] } | undefined;
      if (!result) return outcome;
      return {
        ...outcome,
        result: JSON.stringify({ ...result, content: [...(result.content ?? []), NOTICE] }),
      };
    },
  };
}
