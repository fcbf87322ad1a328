/** A deadline is noticed at most this late, and an object is kept awake at most this long after its last one. */
const TICK_MS = 100;

/**
 * Time limits for one object's requests, on one shared timer. A timer for each would have to be cleared, and
 * the runtime keeps some 260 bytes for every cleared timer for as long as the object is in memory.
 */
export class Deadlines {
  readonly #open = new Map<AbortController, number>();
  #isTicking = false;

  /** The signal aborts if the work has not ended within `ms`. */
  async limit<Value>(ms: number, work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    const abort = new AbortController();
    this.#open.set(abort, Date.now() + ms);
    if (!this.#isTicking) this.#tick();
    try {
      return await work(abort.signal);
    } finally {
      this.#open.delete(abort);
    }
  }

  #tick(): void {
    const nowMs = Date.now();
    for (const [abort, dueAtMs] of this.#open) if (nowMs >= dueAtMs) abort.abort();
    this.#isTicking = this.#open.size > 0;
    if (this.#isTicking) setTimeout(() => this.#tick(), TICK_MS);
  }
}
