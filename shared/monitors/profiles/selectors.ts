import { compile } from "css-select";

export function isJsonPointer(selector: string): boolean {
  return selector.startsWith("/");
}

export function isCssSelector(selector: string): boolean {
  try {
    compile(selector);
    return selector !== "";
  } catch {
    return false;
  }
}
