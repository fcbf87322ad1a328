import type { CapabilityName } from "../../shared/gates/capabilities.ts";
import { suggest } from "../../shared/manifest/suggest.ts";
import { CliError, type Command } from "../command.ts";
import { Gatebook } from "../gates/gatebook.ts";
import { movedPins, writePins } from "../gates/moved-pins.ts";
import { capabilityNamed } from "../gates/readiness-files.ts";
import type { Report } from "../gates/run-checks.ts";
import { takeEffect } from "../gates/take-effect.ts";
import { enableEach, verify } from "../gates/verify.ts";
import { deployedConsole } from "../operator/deployed.ts";
import { progress, table } from "../terminal.ts";

const report: Report = (capability, { name, passed, expected, actual }) => {
  progress(`${passed ? "ok  " : "FAIL"} ${capability}: ${name}`);
  if (!passed) progress(`     expected ${JSON.stringify(expected)}\n     actual   ${JSON.stringify(actual)}`);
};

function dependentsOf(gates: Gatebook, pins: Record<string, string>): CapabilityName[] {
  return gates
    .configured()
    .filter((name) => Object.keys(gates.pins(name)).some((component) => component in pins));
}

function trialPins(gates: Gatebook, assignments: string[]): Record<string, string> {
  const pins: Record<string, string> = {};
  for (const assignment of assignments) {
    const [, component, pin] = /^([^=]+)=(.+)$/.exec(assignment) ?? [];
    if (!component || !pin) throw new CliError("Write a pin as COMPONENT=VERSION, such as hermes=0.20.0.");
    if (dependentsOf(gates.withPins({ [component]: pin }), { [component]: pin }).length === 0) {
      const inUse = gates.configured().flatMap((name) => Object.keys(gates.pins(name)));
      throw new CliError(
        `Nothing in this deployment depends on "${component}". ${suggest(component, ["canary", ...new Set(inUse)])}`,
      );
    }
    pins[component] = pin;
  }
  return pins;
}

export default {
  usage: "[CAPABILITY…] [--enable] [--authority-reviewed] [--pin COMPONENT=VERSION]…",
  summary: "Run the acceptance checks and write the evidence",
  options: {
    enable: { type: "boolean" },
    "authority-reviewed": { type: "boolean" },
    pin: { type: "string", multiple: true },
  },
  async run(invocation) {
    const deployment = await invocation.deployment();
    const current = await Gatebook.open(deployment);
    const trial = trialPins(current, invocation.options("pin"));
    const isTrial = Object.keys(trial).length > 0;
    if (isTrial && invocation.flag("enable"))
      throw new CliError("--pin only tries a version. Put it in the manifest, then enable.");
    const moved = isTrial ? {} : await movedPins(current, invocation);
    const gates = current.withPins({ ...moved, ...trial });

    const asked = invocation.args.map(capabilityNamed);
    const missing = asked.filter((name) => !gates.configured().includes(name));
    if (missing.length > 0) throw new CliError(`The manifest does not configure ${missing.join(" or ")}.`);
    const chosen =
      asked.length > 0
        ? [...asked, ...dependentsOf(gates, moved)]
        : isTrial
          ? dependentsOf(gates, trial)
          : gates.configured();
    const names = gates.configured().filter((name) => chosen.includes(name));

    const wasEnabled = current.enabled();
    const deployed = deployment.environment === "local" ? undefined : () => deployedConsole(deployment);
    const evidence = await verify(gates, names, { report, deployed });
    const passed = names.filter((_, index) => evidence[index]?.verdict === "passed");

    // What was on before an approved update stays on under the new pin, if it passes there.
    const adopts =
      Object.keys(moved).length > 0 &&
      dependentsOf(gates, moved).every((name) => passed.includes(name) || !wasEnabled.includes(name));
    if (adopts) {
      enableEach(gates, wasEnabled, true);
      writePins(deployment, moved);
    }
    const settled = adopts ? gates : current;
    if (!isTrial) for (const name of names) settled.saveRecord(name);

    const wanted = invocation.flag("enable")
      ? passed.filter((name) => asked.includes(name) || !settled.isDisabledByOperator(name))
      : [];
    const refusals = enableEach(settled, wanted, invocation.flag("authority-reviewed"));
    const enabled = settled.enabled();
    const advice =
      wanted.length > 0
        ? await takeEffect(
            invocation,
            wanted.filter((name) => enabled.includes(name)),
            true,
          )
        : "";
    const rows = evidence.map(({ capability, verdict }) => [
      capability,
      verdict,
      enabled.includes(capability as CapabilityName) ? "on" : "off",
    ]);
    invocation.print(
      { evidence, enabled, refusals },
      [table(rows), ...refusals, advice.trim()].filter(Boolean).join("\n"),
    );
    if (passed.length < names.length || refusals.length > 0) invocation.fail();
  },
} satisfies Command;
