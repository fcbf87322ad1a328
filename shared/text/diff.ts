import { createTwoFilesPatch, OMIT_HEADERS } from "diff";

/** Past this many changed lines, comparing gets slow and the result is no easier to read. */
const MAX_EDITS = 2000;

/** A unified diff without file headers. Texts too unlike to compare are shown as wholly replaced. */
export function textDiff(before: string, after: string): string {
  const options = { maxEditLength: MAX_EDITS, headerOptions: OMIT_HEADERS };
  const patch = createTwoFilesPatch("", "", `${before}\n`, `${after}\n`, "", "", options);
  return patch?.trimEnd() ?? `${before.replace(/^/gm, "-")}\n${after.replace(/^/gm, "+")}`;
}
