import type { CheckReport } from "../forges/forge.ts";

interface RequiredCheck {
  name: string;
  state: CheckReport["state"] | "missing";
}

/** No result is not a pass. Where several report under one name, the worst one counts. */
export function judgeChecks(
  required: string[],
  reports: CheckReport[],
): { passed: boolean; checks: RequiredCheck[] } {
  const checks = required.map((name): RequiredCheck => {
    const states = reports.filter((report) => report.name === name).map(({ state }) => state);
    const worst = (["failed", "pending", "passed"] as const).find((state) => states.includes(state));
    return { name, state: worst ?? "missing" };
  });
  return { passed: checks.length > 0 && checks.every(({ state }) => state === "passed"), checks };
}
