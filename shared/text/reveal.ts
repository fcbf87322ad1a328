/** Control characters, and those that are invisible or reorder text. Joiners stay, for emoji and Persian. */
const HIDDEN = /(?![\n\t\u200c]|\u200d|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out the characters with which text could hide or disguise part of itself. */
export function reveal(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
