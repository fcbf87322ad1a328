import type { Probe } from "../../shared/calls/service.ts";
import { type CapabilityName, withNeeds } from "../../shared/gates/capabilities.ts";
import type { CheckResult } from "../../shared/gates/readiness.ts";
import { canonicalJson, type Json } from "../../shared/json/canonical.ts";
import { MINUTE_MS, within } from "../../shared/platform/time.ts";
import { Throwaway } from "../stack/throwaway.ts";
import type { Check, Rig } from "./capability.ts";
import type { Gatebook } from "./gatebook.ts";
import { newStage } from "./stage.ts";

const CHECK_TIMEOUT_MS = 15 * MINUTE_MS;

export type Report = (capability: CapabilityName, result: CheckResult) => void;

/** An exception's own message may quote an upstream, so evidence gets its kind and the terminal gets the rest. */
async function observe(run: () => Promise<unknown>): Promise<unknown> {
  try {
    return (
      (await within(
        CHECK_TIMEOUT_MS,
        run().then((value) => value ?? null),
      )) ?? { error: "no observation" }
    );
  } catch (error) {
    console.error(`  ${error instanceof Error ? error.message : error}`);
    return { error: error instanceof Error ? error.constructor.name : "exception" };
  }
}

function resultOf({ name, kind, expected }: Check, observed: unknown): CheckResult {
  const actual = canonicalJson(observed);
  return {
    name,
    kind,
    expected,
    actual: JSON.parse(actual) as Json,
    passed: actual === canonicalJson(expected),
  };
}

async function runOn(rig: Rig, checks: (readonly [CapabilityName, Check])[], report: Report): Promise<void> {
  const afterRestart: [CapabilityName, Check, () => Promise<unknown>][] = [];
  for (const [name, check] of checks) {
    const observed = await observe(() => check.run(rig));
    if (typeof observed === "function") afterRestart.push([name, check, observed as () => Promise<unknown>]);
    else report(name, resultOf(check, observed));
  }
  if (afterRestart.length > 0) await rig.stack.start();
  for (const [name, check, resume] of afterRestart) report(name, resultOf(check, await observe(resume)));
}

/** Runs these capabilities' checks on one throwaway stack, and gives what its upstreams said of themselves. */
export async function runChecks(gates: Gatebook, names: CapabilityName[], report: Report): Promise<Probe[]> {
  const { deployment } = gates;
  const stops: (() => unknown)[] = [];
  const stack = new Throwaway();
  try {
    const stage = await newStage(deployment, stack.dir, (stop) => void stops.push(stop));
    const staged = withNeeds(names);
    for (const name of staged) await gates.capability(name).stage?.(stage);
    const { manifest, secrets, allowedSources, canary } = stage;
    await stack.start({
      manifest,
      secrets,
      allowedSources,
      otherSecrets: deployment.secret,
      capabilities: withNeeds([...staged, "writes"]),
    });

    const { probes } = await stack.api.get<{ probes: Probe[] }>("/api/probes");
    const checks = names.flatMap((name) =>
      gates
        .capability(name)
        .checks(deployment.manifest)
        .map((check) => [name, check] as const),
    );
    await runOn(
      { stage, stack, canary, first: stack.agent("first"), second: stack.agent("second") },
      checks,
      report,
    );
    return probes;
  } finally {
    await stack.dispose();
    await Promise.all(stops.map((stop) => stop()));
  }
}
