import * as z from "zod";
import { ok, type Result, refuse } from "../errors/result.ts";
import { bodyOf, getJson } from "../hermes/api.ts";
import type { Send } from "../platform/upstream.ts";
import type { RunKind } from "./settings.ts";

/** The profile's own instructions say how. These only say which of its two jobs is due. */
export const DEFAULT_PROMPTS: Record<RunKind, string> = {
  hourly: "Do your hourly run: turn the waiting transcripts and capture events into review drafts.",
  nightly:
    "Do your nightly review: finish any backlog, then look for notes that contradict each other or are out of date.",
};

/** `lost` is a run that Hermes no longer knows, as after a restart. */
export type RunStatus = "running" | "completed" | "failed" | "lost";

const MAY_HAVE_STARTED = refuse(
  "outcome_unknown",
  "no_answer",
  "Hermes did not say whether the run started.",
);

const Started = z.object({ run_id: z.string().regex(/^[\w-]{1,100}$/) });
const Progress = z.object({ status: z.string() });

function runPath(base: string, runId: string): string {
  return `${base}/v1/runs/${Started.shape.run_id.parse(runId)}`;
}

export async function startRun(send: Send, base: string, prompt: string): Promise<Result<string>> {
  // A refused connection and a lost reply look alike, so without this every outage might have started a run.
  const reached = await getJson(send, "/health", z.unknown());
  if (!reached.ok) return reached;
  try {
    const response = await send(`${base}/v1/runs`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ input: prompt }),
    });
    const started = await bodyOf(response, Started);
    if (started.ok) return ok(started.value.run_id);
    return response.ok || (response.status >= 500 && response.status !== 503) ? MAY_HAVE_STARTED : started;
  } catch {
    return MAY_HAVE_STARTED;
  }
}

export async function runStatus(send: Send, base: string, runId: string): Promise<Result<RunStatus>> {
  const progress = await getJson(send, runPath(base, runId), Progress);
  if (!progress.ok) return progress.reason === "status_404" ? ok("lost") : progress;
  const { status } = progress.value;
  if (status === "completed") return ok(status);
  return ok(["failed", "cancelled", "interrupted"].includes(status) ? "failed" : "running");
}

/** Only asks. Whether it has stopped shows in the run's status. */
export async function stopRun(send: Send, base: string, runId: string): Promise<void> {
  const response = await send(`${runPath(base, runId)}/stop`, { method: "POST" }).catch(() => undefined);
  await response?.body?.cancel();
}
