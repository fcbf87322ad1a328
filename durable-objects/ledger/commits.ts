/** With fewer calls than this in flight, waiting for company costs more than it saves. */
const GROUP_FROM = 3;

/** Runs transactions. Under load it runs several in one turn, so that they share one flush to disk. */
export class Commits {
  readonly #storage: DurableObjectStorage;
  #queue: (() => void)[] = [];
  callsInFlight = 0;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  now<Value>(transaction: () => Value): Value {
    return this.#storage.transactionSync(transaction);
  }

  soon<Value>(transaction: () => Value): Value | Promise<Value> {
    if (this.callsInFlight < GROUP_FROM && this.#queue.length === 0) return this.now(transaction);
    return new Promise((resolve, reject) => {
      if (this.#queue.length === 0) setTimeout(() => this.#runQueue(), 0);
      this.#queue.push(() => {
        try {
          resolve(this.now(transaction));
        } catch (error) {
          reject(error);
        }
      });
    });
  }

  #runQueue(): void {
    const queue = this.#queue;
    this.#queue = [];
    for (const run of queue) run();
  }
}
