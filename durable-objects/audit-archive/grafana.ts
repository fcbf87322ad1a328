import type { GrafanaState } from "../../shared/audit/history.ts";
import type { AuditRecord } from "../../shared/audit/record.ts";
import { lokiPush } from "../../shared/audit/reduced-copy.ts";
import { type ArchiveSettings, COPY_KEY, type Grafana } from "../../shared/audit/settings.ts";
import { type Bindings, secretOf } from "../../shared/platform/settings.ts";
import { reach, type Send } from "../../shared/platform/upstream.ts";
import type { Memory } from "../../shared/tools/connector.ts";
import type { JobResult } from "../base/outbox.ts";
import type { Segments } from "./segments.ts";

const RECORDS_PER_PUSH = 1000;
const SEGMENTS_PER_PUSH = 30;

interface Progress extends Omit<GrafanaState, "waiting"> {
  /** Of the last record that Grafana took or rejected. */
  position: number;
}

/** Sends the reduced copy. It only follows the archive, so nothing ever waits for Grafana. */
export class GrafanaCopy {
  readonly #segments: Segments;
  readonly #memory: Memory;
  readonly #send: Send;
  readonly #key: string | undefined;
  readonly #labels: Record<string, string>;
  #recordsPerPush = RECORDS_PER_PUSH;

  constructor(
    grafana: Grafana,
    settings: ArchiveSettings,
    env: Bindings,
    segments: Segments,
    memory: Memory,
  ) {
    this.#segments = segments;
    this.#memory = memory;
    this.#key = secretOf(env, COPY_KEY);
    this.#labels = { environment: settings.environment, ...grafana.labels };
    this.#send = reach(grafana.upstream, env, (token) => ({
      authorization: `Basic ${btoa(`${grafana.user}:${token}`)}`,
    }));
  }

  get state(): GrafanaState {
    const { position, ...progress } = this.#progress;
    return { ...progress, waiting: this.#segments.end - position };
  }

  get #progress(): Progress {
    const progress = this.#memory.get<Progress>("grafana") ?? { position: 0, sent: 0, rejected: 0 };
    return { ...progress, position: Math.max(progress.position, this.#segments.start) };
  }

  async push(): Promise<JobResult> {
    if (!this.#key) throw new Error("The key for the Grafana copy is missing.");
    const { position, sent, rejected } = this.#progress;
    const { records, reached } = await this.#next(position);
    if (reached === position) return undefined;
    const status = await this.#post(lokiPush(records, this.#key, this.#labels, Date.now()));

    if (status === 413 && records.length > 1) {
      this.#recordsPerPush = Math.ceil(records.length / 2);
    } else if (status === 400 || status === 413) {
      // Sending these again would get the same answer, and hold up all that follow.
      this.#memory.set("grafana", { position: reached, sent, rejected: rejected + records.length });
    } else if (status === 200 || status === 204) {
      // Not any 2xx: Loki answers 260 while ingestion is blocked, and stores nothing.
      this.#memory.set("grafana", { position: reached, sent: sent + records.length, rejected });
    } else {
      const problem = status === undefined ? "cannot be reached" : `answers ${status}`;
      this.#memory.set("grafana", { position, sent, rejected, problem });
      return "retry";
    }
    return { againAtMs: Date.now() };
  }

  async #next(position: number): Promise<{ records: AuditRecord[]; reached: number }> {
    const records: AuditRecord[] = [];
    let reached = position;
    for (const segment of this.#segments.after(position, SEGMENTS_PER_PUSH)) {
      const upTo = Math.min(segment.last, position + this.#recordsPerPush);
      if (upTo === reached) break;
      const lines = (await this.#segments.text(segment)).split("\n");
      if (!this.#segments.damage[segment.hash ?? ""]) {
        for (const line of lines.slice(reached + 1 - segment.first, upTo + 1 - segment.first))
          records.push(JSON.parse(line));
      }
      reached = upTo;
    }
    return { records, reached };
  }

  async #post(body: string): Promise<number | undefined> {
    try {
      const response = await this.#send("", {
        method: "POST",
        headers: { "content-type": "application/json" },
        body,
      });
      await response.body?.cancel();
      return response.status;
    } catch {
      return undefined;
    }
  }
}
