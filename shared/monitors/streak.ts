import type { Failure } from "./failure.ts";

/** Failures in a row, and what the owner has heard of them. */
export interface Streak {
  failures: number;
  sinceMs: number;
  told: "nothing" | "failing" | "redirect";
}

/** The owner hears once that something keeps failing. A refused redirect will not mend itself, so they hear at once. */
export function afterFailure(
  before: Streak | null | undefined,
  { destination }: Failure,
  alertAfter: number,
  nowMs: number,
): { streak: Streak; tells: boolean } {
  const { failures = 0, sinceMs = nowMs, told: already = "nothing" } = before ?? {};
  let told = already;
  if (destination) told = "redirect";
  else if (told === "nothing" && failures + 1 >= alertAfter) told = "failing";
  return { streak: { failures: failures + 1, sinceMs, told }, tells: told !== already };
}
