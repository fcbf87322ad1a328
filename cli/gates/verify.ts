import type { Probe } from "../../shared/calls/service.ts";
import { newId } from "../../shared/crypto/ids.ts";
import type { CapabilityName } from "../../shared/gates/capabilities.ts";
import { comparePin } from "../../shared/gates/pins.ts";
import type { CheckResult, Evidence, PinResult } from "../../shared/gates/readiness.ts";
import { CliError } from "../command.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { VERSION } from "../package.ts";
import type { Gatebook } from "./gatebook.ts";
import { type Report, runChecks } from "./run-checks.ts";

interface VerifyOptions {
  report?: Report;
  /** For a deployed environment: its console, through which the deployed bindings are probed. */
  deployed?: () => ConsoleClient;
}

function probeResult(name: string, actual: string): CheckResult {
  return { name, kind: "probe", expected: "ok", actual, passed: actual === "ok" };
}

/** One check for each probe of a component that the capability depends on. */
function judgePins(
  gates: Gatebook,
  name: CapabilityName,
  probes: Probe[],
  where: string,
): { checks: CheckResult[]; pins: PinResult[] } {
  const checks: CheckResult[] = [];
  const pins = Object.entries(gates.pins(name)).map(([component, pin]): PinResult => {
    const results = probes
      .filter((probe) => probe.component === component)
      .map((probe) => comparePin(probe, gates.deployment.manifest.components[component]));
    for (const result of results) {
      checks.push(
        probeResult(
          `${component} answers ${where} and matches its pin`,
          result.ok ? "ok" : `${result.code}: ${result.message}`,
        ),
      );
    }
    return {
      component,
      pin,
      basis: results.some((result) => result.ok && result.value === "reported") ? "reported" : "attested",
    };
  });
  return { checks, pins };
}

async function probeDeployed(
  deployed: () => ConsoleClient,
): Promise<{ check: CheckResult; probes: Probe[] }> {
  const name = "the deployed Workers answer";
  try {
    return { check: probeResult(name, "ok"), ...(await deployed().get<{ probes: Probe[] }>("/api/probes")) };
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    return { check: probeResult(name, error.message), probes: [] };
  }
}

/** Runs the checks and writes one piece of evidence for each capability. */
export async function verify(
  gates: Gatebook,
  names: CapabilityName[],
  { report, deployed }: VerifyOptions = {},
): Promise<Omit<Evidence, "seal">[]> {
  const results = new Map(names.map((name) => [name, [] as CheckResult[]]));
  const note: Report = (name, result) => {
    results.get(name)?.push(result);
    report?.(name, result);
  };
  const probes = await runChecks(gates, names, note);
  const remote = deployed && (await probeDeployed(deployed));

  return [...results].map(([name, checks]) => {
    const local = judgePins(gates, name, probes, "from here");
    const remoteChecks = remote
      ? [remote.check, ...judgePins(gates, name, remote.probes, "through its deployed binding").checks]
      : [];
    const hasPassedItsOwn = checks.length > 0;
    for (const check of [...local.checks, ...remoteChecks]) note(name, check);
    const evidence: Omit<Evidence, "seal"> = {
      schema: "pantheon.evidence.v1",
      evidence_id: newId("evd"),
      recorded_at: new Date().toISOString(),
      environment: gates.deployment.environment,
      capability: name,
      versions: { pantheon: VERSION, contract: gates.contractVersion(name), components: local.pins },
      configuration_hash: gates.configurationHash(name),
      checks,
      verdict: hasPassedItsOwn && checks.every(({ passed }) => passed) ? "passed" : "failed",
    };
    gates.saveEvidence(evidence);
    return evidence;
  });
}

/** Enables those that can be, in order, and says why each of the others cannot. */
export function enableEach(gates: Gatebook, names: CapabilityName[], authorityReviewed = false): string[] {
  return names.flatMap((name) => {
    try {
      gates.enable(name, authorityReviewed);
      return [];
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      return [error.message];
    }
  });
}

/** What `dev` does unasked: it checks what leaves no trace upstream, and enables what passes. */
export async function verifyHarmless(
  gates: Gatebook,
  announce: (names: CapabilityName[]) => void,
): Promise<void> {
  const leavesTrace = (name: CapabilityName): boolean =>
    gates.capability(name).leavesTrace?.(gates.deployment.manifest) ?? false;
  const harmless = gates
    .configured()
    .filter((name) => !leavesTrace(name) && !gates.isDisabledByOperator(name));
  const unproven = harmless.filter((name) => gates.evidence(name)?.verdict !== "passed");
  if (unproven.length > 0) {
    announce(unproven);
    await verify(gates, unproven);
    for (const name of unproven) gates.saveRecord(name);
  }
  const enabled = gates.enabled();
  enableEach(
    gates,
    harmless.filter((name) => !enabled.includes(name)),
  );
}
