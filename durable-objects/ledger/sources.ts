import { DEFINITIONS_PER_STEP } from "../../shared/executor/connector.ts";
import { isEnabled } from "../../shared/platform/settings.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/platform/time.ts";
import type { ToolPolicy } from "../../shared/policy/policy.ts";
import type { Host } from "../../shared/tools/connector.ts";
import { connectorFor } from "../../shared/tools/connectors.ts";
import type { UpstreamConnector } from "../../shared/tools/definition.ts";
import type { JobResult } from "../base/outbox.ts";
import type { Books } from "./books.ts";
import type { Pins } from "./pins.ts";
import { Source } from "./source.ts";

const DEFAULT_RECHECK_MS = 5 * MINUTE_MS;

/** Servers announce changes in bursts. A call does not wait for this: it is in doubt at once. */
const AFTER_ANNOUNCEMENT_MS = SECOND_MS;

function sourcesOf(name: string, policies: ToolPolicy[], host: Host, pins: Pins, books: Books): Source[] {
  const { type, recheckMs: intervalMs = DEFAULT_RECHECK_MS } = host.settings.connectors[name] ?? {};
  const onToolsChanged = (announced: boolean): void => {
    for (const source of sources) {
      source.doubt();
      if (announced) books.outbox.add("recheck", source.parts.key, Date.now() + AFTER_ANNOUNCEMENT_MS);
    }
  };
  let opened: UpstreamConnector | undefined;
  const connector = (): UpstreamConnector => {
    opened ??= connectorFor(name, host, onToolsChanged);
    return opened;
  };

  // Entries for one upstream tool stay together, because they share its pin.
  const byTool = [...Map.groupBy(policies, ({ upstreamName }) => upstreamName).values()];
  const isCostly = type === "executor";
  const size = isCostly ? DEFINITIONS_PER_STEP : byTool.length;
  const sources = Array.from({ length: Math.ceil(byTool.length / size) }, (_, step) => {
    const own = byTool.slice(step * size, (step + 1) * size).flat();
    return new Source({
      name,
      key: `${name} ${step}`,
      intervalMs,
      isCostly,
      policies: own,
      connector,
      pins,
      books,
    });
  });
  return sources;
}

/** A workload's upstream tools, grouped for checking, with the job that rechecks each group. It reads nothing. */
export function openSources(host: Host, pins: Pins, books: Books): Source[] {
  const byConnector = Map.groupBy(host.settings.tools, ({ connector }) => connector);
  const sources = [...byConnector].flatMap(([name, policies]) =>
    name === undefined ? [] : sourcesOf(name, policies, host, pins, books),
  );
  if (isEnabled(host.settings, "workloads")) {
    books.outbox.handle("recheck", async ({ key }): Promise<JobResult> => {
      const source = sources.find(({ parts }) => parts.key === key);
      await source?.compare();
      return source && { againAtMs: Date.now() + source.parts.intervalMs };
    });
  }
  return sources;
}
