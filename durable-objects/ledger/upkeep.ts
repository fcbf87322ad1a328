import type { Books } from "./books.ts";

/** Retention, and what a restore must undo. */
export class Upkeep {
  readonly #books: Books;

  constructor(_sql: SqlStorage, books: Books) {
    this.#books = books;
  }

  holdsWork(): boolean {
    return this.#books.calls.unfinished().length > 0;
  }

  afterRestore(): void {}
}
