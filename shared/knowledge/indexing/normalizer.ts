import MarkdownIt from "markdown-it";
import { cleanText } from "../notes.ts";

/** Raise it with any change to what `normalize` gives, an upgrade of the parser included. */
export const NORMALIZER_VERSION = "1";

export interface Block {
  kind: "heading" | "prose" | "code";
  text: string;
}

const MAX_NESTING = 100;

const parser = new MarkdownIt({ maxNesting: MAX_NESTING });
// Nothing is rendered, so addresses need no encoding.
parser.normalizeLink = (url) => url;

type Token = ReturnType<typeof parser.parse>[number];

const WIKI_LINK = /!?\[\[([^[\]|\n]{1,300})(?:\|([^[\]\n]{1,300}))?\]\]/g;

function plainText(tokens: Token[]): string {
  let text = "";
  let address = "";
  for (const [at, token] of tokens.entries()) {
    if (token.type === "softbreak" || token.type === "hardbreak") text += "\n";
    else if (token.type === "link_open") address = String(token.attrGet("href"));
    else if (token.type === "link_close" && tokens[at - 1]?.content !== address) text += ` (${address})`;
    else text += token.content;
  }
  return text
    .replace(WIKI_LINK, (_link, target, label) => (label ? `${label} (${target})` : target))
    .replace(/[ \t\u00a0]+/g, " ")
    .trim();
}

/** Markdown as plain blocks. Escapes and entities are resolved, so AFFiNE's export equals what was typed. */
export function normalize(markdown: string): Block[] {
  const source = cleanText(markdown);
  const tokens = parser.parse(source, {});
  // The parser drops what lies deeper, so such a page is taken as plain text.
  if (tokens.some(({ level }) => level >= MAX_NESTING - 1)) return [{ kind: "prose", text: source }];

  const blocks: Block[] = [];
  let kind: Block["kind"] = "prose";
  let bullet = "";
  let cells: string[] | undefined;
  for (const { type, content, children, info } of tokens) {
    if (type === "heading_open") kind = "heading";
    else if (type === "heading_close") kind = "prose";
    else if (type === "list_item_open") bullet = info ? `${info}. ` : "- ";
    else if (type === "list_item_close") bullet = "";
    else if (type === "fence" || type === "code_block")
      blocks.push({ kind: "code", text: content.trimEnd() });
    else if (type === "tr_open") cells = [];
    else if (type === "tr_close") {
      blocks.push({ kind, text: cells?.join(" | ") ?? "" });
      cells = undefined;
    } else if (type === "inline" && cells) cells.push(plainText(children ?? []));
    else if (type === "inline") {
      blocks.push({ kind, text: bullet + plainText(children ?? []) });
      bullet = "";
    }
  }
  return blocks.filter(({ text }) => text !== "");
}
