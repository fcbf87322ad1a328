import { parseDocument } from "yaml";
import { CliError, type Invocation } from "../command.ts";
import { type Deployment, manifestPath } from "../deployment/deployment.ts";
import { readText, writeWhole } from "../files.ts";
import type { Gatebook } from "./gatebook.ts";

/** Pins that an update has moved in the running deployment, and that the manifest does not have yet. */
export async function movedPins(gates: Gatebook, invocation: Invocation): Promise<Record<string, string>> {
  const moved: Record<string, string> = {};
  for (const capability of gates.configured().map((name) => gates.capability(name))) {
    try {
      Object.assign(moved, await capability.movedPins?.(await invocation.api()));
    } catch (error) {
      // Nothing is running, so there is nobody to ask.
      if (!(error instanceof CliError)) throw error;
    }
  }
  return Object.fromEntries(
    Object.entries(moved).filter(
      ([component, pin]) => gates.deployment.manifest.components[component] !== pin,
    ),
  );
}

/** A deployed environment's pin goes under that environment, because the others have not been updated. */
export function writePins({ dir, environment }: Deployment, pins: Record<string, string>): void {
  const document = parseDocument(readText(manifestPath(dir)));
  for (const [component, pin] of Object.entries(pins)) {
    const override = ["environments", environment, "components", component];
    document.setIn(
      environment === "local" && !document.hasIn(override) ? ["components", component] : override,
      pin,
    );
  }
  writeWhole(manifestPath(dir), document.toString({ lineWidth: 0 }), 0o644);
}
