import { loadDeployment } from "../../cli/deployment/deployment.ts";
import { Gatebook } from "../../cli/gates/gatebook.ts";
import { verify } from "../../cli/gates/verify.ts";

/** Runs capabilities' own acceptance checks, as `pantheon verify` does. */
export async function runChecks(dir, capabilities) {
  const evidence = await verify(await Gatebook.open(loadDeployment(dir, "local")), capabilities);
  const checks = evidence.flatMap((entry) => entry.checks);
  return { evidence, checks, failed: checks.filter(({ passed }) => !passed) };
}
