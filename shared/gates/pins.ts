import type { Probe } from "../calls/service.ts";
import { ok, type Result, refuse } from "../errors/result.ts";
import type { PinResult } from "./readiness.ts";

export const UNPINNED = "unpinned";

function bare(version: string): string {
  return version.trim().replace(/^v/i, "");
}

/** Holds what an upstream reported against its pin. A digest names no version, so it can only be attested. */
export function comparePin(
  { result, component }: Probe,
  pin: string | undefined,
): Result<PinResult["basis"]> {
  if (!result.ok) return result;
  const [pinnedVersion = ""] = (pin ?? "").split(/@?sha256:/);
  const { version } = result.value;
  if (version === undefined || pinnedVersion === "") return ok("attested");
  if (bare(version) === bare(pinnedVersion)) return ok("reported");
  return refuse(
    "upstream_version_unsupported",
    "wrong_version",
    `${component} is pinned to ${pin}, but reports ${version.slice(0, 80)}.`,
  );
}
