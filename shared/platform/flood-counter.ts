const REPORT_GAP_MS = 100;

/** Refusals that an object has yet to hear of. A flood reaches it as a few counts, and cannot crowd out real work. */
export class FloodCounter {
  readonly #kinds = new Map<string, { unreported: number; reportedAtMs: number }>();

  /** Counts one, and gives how many of its kind to report now, which may be none. */
  add(kind: string, nowMs: number): number {
    const { unreported, reportedAtMs } = this.#kinds.get(kind) ?? { unreported: 0, reportedAtMs: 0 };
    const isDue = nowMs - reportedAtMs >= REPORT_GAP_MS;
    this.#kinds.set(
      kind,
      isDue ? { unreported: 0, reportedAtMs: nowMs } : { unreported: unreported + 1, reportedAtMs },
    );
    return isDue ? unreported + 1 : 0;
  }
}
