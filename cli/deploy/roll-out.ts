import { rmSync } from "node:fs";
import { MINUTE_MS } from "../../shared/platform/time.ts";
import { CliError } from "../command.ts";
import { statePath, writeWhole } from "../files.ts";
import { until } from "../gates/until.ts";
import type { ConsoleClient } from "../operator/console-client.ts";
import { progress } from "../terminal.ts";
import { type History, readHistory, writeHistory } from "./history.ts";
import type { Release, ReleasedWorker } from "./release.ts";
import type { Wrangler } from "./wrangler.ts";

const DRAIN_LIMIT_MS = 5 * MINUTE_MS;
/** A new hostname needs a few minutes for its certificate. */
const CONFIRM_LIMIT_MS = 5 * MINUTE_MS;
const CONFIRM_POLL_MS = 1000;

interface RollOutOptions {
  wrangler: Wrangler;
  api: ConsoleClient;
  /** For when the deployed console is what is broken. Writes that are running end `unknown`. */
  skipDrain?: boolean;
}

async function drain(api: ConsoleClient): Promise<void> {
  progress("Holding new calls, and waiting for running ones…");
  const drained = await api.drain(DRAIN_LIMIT_MS).catch((error: Error) => {
    throw new CliError(
      `${error.message}\nNothing was deployed. To deploy without waiting for running calls, add --skip-drain.`,
    );
  });
  if (drained) return;
  await api.post("/api/release");
  throw new CliError("Calls are still running, so nothing was deployed. Try again later.");
}

async function deployWorker(
  { plan }: Release,
  worker: ReleasedWorker,
  history: History,
  wrangler: Wrangler,
): Promise<void> {
  const { deployment } = plan;
  const { name, secrets } = worker.plan;
  const target = ["--config", worker.configPath, "--env", deployment.environment];
  const run = async (args: string[]): Promise<void> => {
    if (await wrangler([...args, ...target])) return;
    throw new CliError(
      `\`wrangler ${args[0]}\` failed for ${name}. Calls may be held until a deploy completes. It is safe to run this again.`,
    );
  };

  for (const { bucket_name } of worker.config.r2_buckets) {
    if (!(await wrangler(["r2", "bucket", "info", bucket_name, ...target], { quiet: true })))
      await run(["r2", "bucket", "create", bucket_name]);
  }

  const stale = (history.workers[name] ?? []).filter((secret) => !secrets.has(secret));
  history.workers[name] = [...secrets.keys(), ...stale];
  writeHistory(deployment, history);

  // Through a file that only we can read: a command line is visible to every process.
  const secretsFile = statePath(deployment.dir, "deploy", "secrets.json");
  try {
    writeWhole(secretsFile, JSON.stringify(Object.fromEntries(secrets)));
    await run(["deploy", ...(secrets.size > 0 ? ["--secrets-file", secretsFile] : [])]);
    if (stale.length > 0) {
      // A deploy only ever adds secrets. In a bulk upload, null deletes one.
      writeWhole(secretsFile, JSON.stringify(Object.fromEntries(stale.map((secret) => [secret, null]))));
      await run(["secret", "bulk", secretsFile]);
    }
  } finally {
    rmSync(secretsFile, { force: true });
  }
  history.workers[name] = [...secrets.keys()];
  writeHistory(deployment, history);
}

async function confirm(api: ConsoleClient, expected: string): Promise<void> {
  progress("Waiting for every Ledger to report the new configuration…");
  let problem = "";
  const isCurrent = async (): Promise<boolean> => {
    const { revision, ledgers } = await api.health();
    problem = "Some Workers still run the old configuration.";
    return revision === expected && ledgers.every((ledger) => ledger.revision === expected);
  };
  const poll = (): Promise<boolean> =>
    isCurrent().catch((error: Error) => {
      problem = error.message;
      return false;
    });
  await until(poll, CONFIRM_LIMIT_MS, CONFIRM_POLL_MS).catch(() => {
    throw new CliError(
      `The Workers are uploaded, but not confirmed. ${problem}\nCalls may be held until a deploy completes. It is safe to run this again.`,
    );
  });
}

/** Every step can be repeated, so after a failure the cure is to run it again. */
export async function rollOut(release: Release, { wrangler, api, skipDrain }: RollOutOptions): Promise<void> {
  const { deployment, options, onStart } = release.plan;
  const history = readHistory(deployment);
  if (history.serving && !skipDrain) {
    await drain(api);
    // A Worker that is about to go inert ships its last audit records now.
    await api.post("/api/wake");
  }
  history.serving ||= options.capabilities.length > 0;

  for (const worker of release.workers) {
    progress(`Deploying ${worker.config.name}…`);
    await deployWorker(release, worker, history, wrangler);
  }
  await confirm(api, release.revision);
  await api.post("/api/release");
  await api.post("/api/wake");
  for (const step of onStart) await step({ api });
}
