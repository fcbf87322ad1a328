import { existsSync } from "node:fs";
import { CliError, type Command } from "../command.ts";
import { manifestPath } from "../deployment/deployment.ts";
import { capabilityNamed, ReadinessFiles } from "../gates/readiness-files.ts";
import { takeEffect } from "../gates/take-effect.ts";

export default {
  usage: "CAPABILITY…",
  summary: "Turn off a capability and all that needs it; its data stays",
  async run(invocation) {
    const { dir, environment, args } = invocation;
    const names = args.map(capabilityNamed);
    if (!existsSync(manifestPath(dir)))
      throw new CliError(`${dir} is not a deployment folder. Name one with --dir.`);
    const files = new ReadinessFiles(dir, environment);
    for (const name of names) files.disable(name);
    invocation.print(
      { disabled: names },
      `Disabled ${names.join(", ")}.${await takeEffect(invocation, names, false)}`,
    );
  },
} satisfies Command;
