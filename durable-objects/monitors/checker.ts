import { hashJson, sha256 } from "../../shared/crypto/hash.ts";
import { logFailure } from "../../shared/errors/log.ts";
import { UNTRUSTED } from "../../shared/knowledge/conventions.ts";
import { type Capture, hasChanged, newCapture } from "../../shared/monitors/capture.ts";
import { type Attempt, fail } from "../../shared/monitors/failure.ts";
import { fetchSource, type Validators } from "../../shared/monitors/fetch-source.ts";
import type { MonitorDefinition, Profile } from "../../shared/monitors/monitor.ts";
import { normalise } from "../../shared/monitors/profiles/normalise.ts";
import type { RunAnswer } from "../../shared/monitors/service.ts";
import { SECOND_MS } from "../../shared/platform/time.ts";
import type { CaptureStore } from "./capture-store.ts";
import type { Asker, CheckLog } from "./check-log.ts";
import type { Parts } from "./parts.ts";
import type { Pusher } from "./pusher.ts";
import { Turns } from "./turns.ts";

/** How soon after a crash a stored capture is published, if no check comes first. */
const RECOVERY_DELAY_MS = 2 * SECOND_MS;

const NOT_STORED = fail(
  "storage",
  "not_stored",
  "The capture could not be stored, so no event was published.",
);

/** What the last good check learned. A failed one never touches it, so an error cannot become the baseline. */
interface Seen {
  /** The next three hold only while the monitor reads the same source in the same way. */
  readingHash: string;
  /** The same answer again need not be parsed again. */
  servedHash: string;
  validators: Validators;
  profile: Profile;
  /** Of the baseline's entries. */
  fingerprints?: string[];
}

/** The requests that one check answers. */
interface Batch {
  idempotencyKeys: string[];
  asker: Asker;
}

/** A capture on its way into the bucket: all that is needed to publish it after a crash. */
interface Staged extends Batch {
  capture: Capture;
  seen: Seen;
}

function readingHashOf({
  source,
  retrieval_profile,
  select,
  ignore,
  links,
  charset,
}: MonitorDefinition): string {
  return hashJson({ source, retrieval_profile, select, ignore, links, charset });
}

function answerOf({ monitor_id, capture_id, event_id }: Capture, changed: boolean): Attempt<RunAnswer> {
  return { ok: true, value: { monitor_id, changed, capture_id, ...(changed && { event_id }) } };
}

/** One check, whoever asks for it: fetch, normalise, compare, stage, store, publish. */
export class Checker {
  readonly #parts: Parts;
  readonly #store: CaptureStore;
  readonly #log: CheckLog;
  readonly #pusher: Pusher;
  readonly #turns = new Turns();
  /** By monitor: the check that has not started yet. All who ask meanwhile share it. */
  readonly #next = new Map<string, { batch: Batch; answer: Promise<Attempt<RunAnswer>> }>();

  constructor(parts: Parts, store: CaptureStore, log: CheckLog, pusher: Pusher) {
    this.#parts = parts;
    this.#store = store;
    this.#log = log;
    this.#pusher = pusher;
  }

  start(): void {
    this.#parts.outbox.handle("publish", ({ key }) => this.#turns.take(key, () => this.#recover(key)));
  }

  async run(
    monitor: MonitorDefinition,
    idempotencyKey?: string,
    asker: Asker = {},
  ): Promise<Attempt<RunAnswer>> {
    const madeAlready = (): Attempt<RunAnswer> | undefined => {
      const made = idempotencyKey && this.#store.madeBy(idempotencyKey);
      return made ? answerOf(made, true) : undefined;
    };
    const replayed = madeAlready();
    if (replayed) return replayed;

    const id = monitor.monitor_id;
    let next = this.#next.get(id);
    if (!next) {
      const batch: Batch = { idempotencyKeys: [], asker };
      const answer = this.#turns.take(id, () => {
        this.#next.delete(id);
        return this.#checkAndLog(monitor, batch);
      });
      next = { batch, answer };
      this.#next.set(id, next);
    }
    if (idempotencyKey) next.batch.idempotencyKeys.push(idempotencyKey);
    const answer = await next.answer;
    // The check may have begun by publishing what this same request staged before a crash.
    return madeAlready() ?? answer;
  }

  async #checkAndLog(monitor: MonitorDefinition, batch: Batch): Promise<Attempt<RunAnswer>> {
    // Fetching and normalising give their failures as values, so only storage throws.
    const answer = await this.#check(monitor, batch).catch((error) => {
      logFailure("Storing a capture", error);
      return NOT_STORED;
    });
    if (!answer.ok) this.#parts.atomically(() => this.#log.failed(monitor, answer, batch.asker));
    return answer;
  }

  async #check(monitor: MonitorDefinition, batch: Batch): Promise<Attempt<RunAnswer>> {
    const { settings, memory, outbox, atomically } = this.#parts;
    const id = monitor.monitor_id;
    await this.#recover(id);
    const baseline = this.#store.baseline(id);
    const readingHash = readingHashOf(monitor);
    const before = memory.get<Seen>(`seen ${id}`);
    const known = before?.readingHash === readingHash ? before : undefined;
    const unchanged = (capture: Capture, seen: Seen | undefined): Attempt<RunAnswer> =>
      atomically(() => {
        if (seen) memory.set(`seen ${id}`, seen);
        this.#log.worked(id, "unchanged", batch.asker);
        return answerOf(capture, false);
      });

    const fetched = await fetchSource(monitor, settings.allowedOrigins, known?.validators);
    if (!fetched.ok) return fetched;
    // Nothing is known of a source until it has a baseline.
    if (fetched.value === null) return unchanged(baseline as Capture, undefined);
    const { bytes, contentType, validators } = fetched.value;
    const servedHash = `${sha256(bytes)} ${contentType}`;
    if (servedHash === known?.servedHash) return unchanged(baseline as Capture, { ...known, validators });
    const normalised = normalise(fetched.value, monitor, known?.profile);
    if (!normalised.ok) return normalised;

    const { profile, text, mediaType, fingerprints } = normalised.value;
    const seen: Seen = { readingHash, servedHash, validators, profile, fingerprints };
    const judged = baseline && { contentHash: baseline.content_hash, fingerprints: before?.fingerprints };
    if (baseline && !hasChanged(judged, { contentHash: sha256(text), fingerprints }))
      return unchanged(baseline, { ...seen, fingerprints: before?.fingerprints });

    const content = { bytes, text, mediaType };
    const staged: Staged = { ...batch, seen, capture: newCapture(monitor, content, baseline, Date.now()) };
    atomically(() => {
      memory.set(`staged ${id}`, staged);
      outbox.add("publish", id, Date.now() + RECOVERY_DELAY_MS);
    });
    await this.#store.putContent(staged.capture, content);
    this.#publish(staged);
    return answerOf(staged.capture, true);
  }

  /** Finishes what a crash left staged. If its bytes are stored it is published, whatever the source shows now. */
  async #recover(monitorId: string): Promise<undefined> {
    const staged = this.#parts.memory.get<Staged | null>(`staged ${monitorId}`);
    if (!staged) return;
    if (await this.#store.hasContent(staged.capture)) return void this.#publish(staged);
    await this.#store.deleteContent([staged.capture]);
    this.#parts.memory.set(`staged ${monitorId}`, null);
  }

  /** The event, the new baseline and the end of staging are one transaction, so this happens once. */
  #publish({ capture, seen, idempotencyKeys, asker }: Staged): void {
    const { memory, outbox, audit, atomically } = this.#parts;
    const id = capture.monitor_id;
    atomically(() => {
      this.#pusher.enqueue(this.#store.insert(capture, idempotencyKeys));
      memory.set(`seen ${id}`, seen);
      memory.set(`staged ${id}`, null);
      outbox.cancel("publish", id);
      this.#log.worked(id, "changed", asker);
      audit.append({
        event_type: "capture.published",
        status: "success",
        subject_id: capture.capture_id,
        result_hash: capture.capture_hash,
        result_classification: UNTRUSTED,
        ...asker,
      });
    });
  }
}
