import type { TranscriptManifest } from "../../shared/transcripts/chain.ts";
import type { Checkpoint } from "../../shared/transcripts/handoff.ts";
import type { LeaseAnswer } from "../../shared/transcripts/service.ts";
import type { TranscriptWindow } from "../../shared/transcripts/window.ts";
import type { Agent, Answer } from "../operator/agent.ts";

export interface Leased {
  lease_reference: string;
  manifest: TranscriptManifest;
}

/** Muninn's side of the handoff, played without a model. */
export class ScriptedMuninn {
  readonly #agent: Agent;

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  /** Undefined if nothing waits. */
  async lease(): Promise<Leased | undefined> {
    const { lease_reference, manifest } = await this.#call<LeaseAnswer>("transcripts.lease", {});
    return lease_reference && manifest ? { lease_reference, manifest } : undefined;
  }

  read({ manifest }: Leased): Promise<TranscriptWindow> {
    return this.#call("transcripts.read", { object_hash: manifest.objects[0]?.object_hash });
  }

  /** Gives the draft's `change_id`. */
  async draft({ manifest }: Leased): Promise<string> {
    const { change_id } = await this.#call<{ change_id: string }>("mimir.draft", {
      title: `Synthetic conversation ${manifest.sequence}`,
      markdown: "Written by a check of the transcript handoff.",
      type: "Source",
      provenance: { source_type: "conversation", source_id: manifest.manifest_hash },
    });
    return change_id;
  }

  commit(
    { lease_reference, manifest }: Leased,
    change_id: string,
    changes: object = {},
  ): Promise<Answer<Checkpoint>> {
    const { sequence, manifest_hash } = manifest;
    return this.#agent.call("transcripts.commit", {
      lease_reference,
      sequence,
      manifest_hash,
      change_id,
      ...changes,
    });
  }

  /** Reviews all that waits, and gives what it read, in order. */
  async drain(): Promise<{ manifest: TranscriptManifest; window: TranscriptWindow }[]> {
    const reviewed = [];
    for (let leased = await this.lease(); leased; leased = await this.lease()) {
      reviewed.push({ manifest: leased.manifest, window: await this.read(leased) });
      await this.commit(leased, await this.draft(leased));
    }
    return reviewed;
  }

  async #call<Content>(tool: string, args: object): Promise<Content> {
    const { result, safe_message } = await this.#agent.call<Content>(tool, args);
    if (!result) throw new Error(`${tool}: ${safe_message}`);
    return result.structuredContent;
  }
}
