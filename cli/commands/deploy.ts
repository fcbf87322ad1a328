import { CliError, type Command } from "../command.ts";
import { describe, overviewOf } from "../deploy/overview.ts";
import { writeRelease } from "../deploy/release.ts";
import { rollOut } from "../deploy/roll-out.ts";
import { realWrangler } from "../deploy/wrangler.ts";
import { deployedConsole } from "../operator/deployed.ts";
import { indent } from "../terminal.ts";

export default {
  usage: "[--dry-run] [--skip-drain]",
  summary: "Deploy an environment to Cloudflare, or print the plan",
  options: { "dry-run": { type: "boolean" }, "skip-drain": { type: "boolean" } },
  async run({ environment, flag, print, deployment: load }) {
    if (environment === "local")
      throw new CliError("Name the environment to deploy, as in `pantheon deploy --env production`.");
    const deployment = await load();
    const release = await writeRelease(deployment);
    const overview = overviewOf(release);
    if (flag("dry-run")) return print(overview, describe(overview));
    if (overview.blockers.length > 0)
      throw new CliError(`Nothing was deployed:\n${indent(overview.blockers.join("\n"))}`);

    const api = deployedConsole(deployment);
    await rollOut(release, { wrangler: realWrangler, api, skipDrain: flag("skip-drain") });
    const next =
      overview.capabilities.length > 0
        ? `On: ${overview.capabilities.join(", ")}.`
        : `Nothing is on yet. Next: \`pantheon verify --env ${environment}\`.`;
    print(overview, `Deployed. The console is at ${api.url}.\n${next}`);
  },
} satisfies Command;
