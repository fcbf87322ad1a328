/** A stored value that every call reads and few change. */
export class Cached<Value> {
  readonly #load: () => Value;
  #held: { value: Value } | undefined;

  constructor(load: () => Value) {
    this.#load = load;
  }

  get value(): Value {
    this.#held ??= { value: this.#load() };
    return this.#held.value;
  }

  /** Call it after each write. It forgets again once the transaction is over, in case that rolled back. */
  forget(): void {
    this.#held = undefined;
    queueMicrotask(() => {
      this.#held = undefined;
    });
  }
}
