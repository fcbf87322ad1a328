import { WorkerEntrypoint } from "cloudflare:workers";
import type { Result } from "../../shared/errors/result.ts";
import type { Envelope } from "../../shared/platform/envelope.ts";
import { builtSettings, isEnabled } from "../../shared/platform/settings.ts";
import { reach, type Send } from "../../shared/platform/upstream.ts";
import { type RunStatus, runStatus, startRun, stopRun } from "../../shared/transcripts/muninn-runs.ts";
import { type MuninnRunsService, SCHEDULES_OFF } from "../../shared/transcripts/service.ts";
import type { CoreTranscriptSettings, RunKind } from "../../shared/transcripts/settings.ts";
import type { Env } from "./env.ts";

/** Starts Muninn's Hermes profile. The caller picks one of two prompts from the manifest, and never sees the output. */
export class MuninnRuns extends WorkerEntrypoint<Env> implements MuninnRunsService {
  async start({ payload }: Envelope<RunKind>): Promise<Result<string>> {
    const settings = builtSettings<CoreTranscriptSettings>();
    if (!isEnabled(settings, "muninn-schedules")) return SCHEDULES_OFF;
    return startRun(...this.#profile(), settings.muninn.prompts[payload]);
  }

  status({ payload }: Envelope<string>): Promise<Result<RunStatus>> {
    return runStatus(...this.#profile(), payload);
  }

  stop({ payload }: Envelope<string>): Promise<void> {
    return stopRun(...this.#profile(), payload);
  }

  #profile(): [Send, string] {
    const { hermes, path } = builtSettings<CoreTranscriptSettings>().muninn;
    return [reach(hermes, this.env), path];
  }
}
