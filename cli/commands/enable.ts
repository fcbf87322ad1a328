import { CAPABILITY_NAMES } from "../../shared/gates/capabilities.ts";
import type { Command } from "../command.ts";
import { Gatebook } from "../gates/gatebook.ts";
import { capabilityNamed } from "../gates/readiness-files.ts";
import { takeEffect } from "../gates/take-effect.ts";

export default {
  usage: "CAPABILITY… [--authority-reviewed]",
  summary: "Turn on a capability that has current evidence",
  options: { "authority-reviewed": { type: "boolean" } },
  async run(invocation) {
    const asked = invocation.args.map(capabilityNamed);
    const names = CAPABILITY_NAMES.filter((name) => asked.includes(name));
    const gates = await Gatebook.open(await invocation.deployment());
    for (const name of names) gates.enable(name, invocation.flag("authority-reviewed"));
    invocation.print(
      { enabled: names },
      `Enabled ${names.join(", ")}.${await takeEffect(invocation, names, true)}`,
    );
  },
} satisfies Command;
