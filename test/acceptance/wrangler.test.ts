import { execFile } from "node:child_process";
import { globSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { wranglerPath } from "../../cli/deploy/wrangler.ts";
import { PACKAGE_ROOT } from "../../cli/package.ts";
import { deploymentFolder, pantheon, tempFolder } from "../support/cli.ts";

async function dryRun(config, ...args) {
  const command = [
    wranglerPath(),
    "deploy",
    "--dry-run",
    "--config",
    config,
    "--outdir",
    tempFolder(),
    ...args,
  ];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command, {
    env: { ...process.env, WRANGLER_HIDE_BANNER: "true" },
  });
  return stdout + stderr;
}

it.each(globSync(["wrangler.toml", "workers/*/wrangler.toml"], { cwd: PACKAGE_ROOT }))(
  "%s passes a dry run for staging and production",
  async (file) => {
    for (const output of await Promise.all(
      ["staging", "production"].map((name) => dryRun(join(PACKAGE_ROOT, file), "--env", name)),
    )) {
      expect(output).toContain("Total Upload");
      expect(output).not.toContain("WARNING");
    }
  },
);

it("takes a rendered file as it is, with or without --env", async () => {
  const { json } = await pantheon(
    deploymentFolder({ environments: { production: {} } }),
    "deploy",
    "--env",
    "production",
    "--dry-run",
    "--json",
  );
  const { config } = json.workers.find(({ name }) => name.includes("ody"));

  const [named, plain] = await Promise.all([dryRun(config, "--env", "production"), dryRun(config)]);
  for (const output of [named, plain])
    expect(output).toMatch(/settings\.txt.*pantheon-core-production#AuditIntake/s);
  expect(named).not.toContain("WARNING");
});
