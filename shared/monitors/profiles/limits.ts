import { Unreadable } from "../failure.ts";

/** Old pages that never close their tags nest far deeper than any that was designed. */
export const MAX_MARKUP_DEPTH = 1000;
export const MAX_DATA_DEPTH = 64;
const MAX_NODES = 400_000;

export function tooDeep(limit: number): Unreadable {
  return new Unreadable("too_deep", `The content is nested more than ${limit} levels deep.`);
}

export function tooComplex(): Unreadable {
  return new Unreadable("too_complex", `The content has more than ${MAX_NODES} parts.`);
}

export function nothingSelected(): Unreadable {
  return new Unreadable("nothing_selected", "Nothing in the content matches `select`.");
}

/** Counts the parts of one document, which for a feed includes the markup inside its entries. */
export class NodeBudget {
  #left = MAX_NODES;

  spend(): void {
    if (--this.#left < 0) throw tooComplex();
  }
}
