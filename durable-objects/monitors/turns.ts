/** The runtime holds six connections open, and each check holds a whole body in memory. */
export const MAX_AT_ONCE = 4;

/** Runs work for one key strictly in turn, and only a few keys side by side. */
export class Turns {
  readonly #busy = new Set<string>();
  readonly #waiting: { key: string; begin(): void }[] = [];

  async take<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
    await new Promise<void>((begin) => {
      this.#waiting.push({ key, begin });
      this.#admit();
    });
    try {
      return await work();
    } finally {
      this.#busy.delete(key);
      this.#admit();
    }
  }

  #admit(): void {
    const at = this.#waiting.findIndex(({ key }) => !this.#busy.has(key));
    if (at < 0 || this.#busy.size >= MAX_AT_ONCE) return;
    for (const { key, begin } of this.#waiting.splice(at, 1)) {
      this.#busy.add(key);
      begin();
    }
  }
}
