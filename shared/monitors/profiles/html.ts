import { selectAll } from "css-select";
import { type AnyNode, type ChildNode, type Document, DomHandler, Element, isTag } from "domhandler";
import * as domutils from "domutils";
import { compile, type DomNode, type FormatCallback } from "html-to-text";
import { Parser } from "htmlparser2";
import { Unreadable } from "../failure.ts";
import type { Reading } from "../monitor.ts";
import { MAX_MARKUP_DEPTH, NodeBudget, nothingSelected, tooDeep } from "./limits.ts";

/** Selectors like `:nth-child` look at every sibling, so a hostile page could make them quadratic. */
const MAX_SELECTOR_STEPS = 20_000_000;

const UNSEEN = "title template svg iframe object canvas datalist";
const BLOCKS =
  "address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend main nav ol option p section summary table ul";

class BoundedDom extends DomHandler {
  readonly #budget: NodeBudget;

  constructor(budget: NodeBudget) {
    super();
    this.#budget = budget;
  }

  protected override addNode(node: ChildNode): void {
    if (this.tagStack.length > MAX_MARKUP_DEPTH) throw tooDeep(MAX_MARKUP_DEPTH);
    this.#budget.spend();
    super.addNode(node);
  }
}

function parse(html: string, budget: NodeBudget): Document {
  const dom = new BoundedDom(budget);
  new Parser(dom).end(html);
  return dom.root;
}

function find(selectors: string[], document: Document): Element[] {
  if (selectors.length === 0) return [];
  let steps = 0;
  const counted = (node: AnyNode): node is Element => {
    if (++steps > MAX_SELECTOR_STEPS)
      throw new Unreadable("too_complex", "The page is too large for these selectors. Use simpler ones.");
    return isTag(node);
  };
  return selectAll<AnyNode, Element>(selectors.join(", "), document, {
    adapter: { ...domutils, isTag: counted },
  });
}

function isInside(node: AnyNode, others: Set<AnyNode>): boolean {
  for (let outer = node.parent; outer; outer = outer.parent) if (others.has(outer)) return true;
  return false;
}

interface View {
  roots: AnyNode[];
  links: boolean;
}

const viewOf = (builder: object): View => (builder as { metadata: View }).metadata;

/** Control characters that stand in for layout, so that a block inside a cell or an item does not break its line. */
const [BULLET, LINE, CELL] = ["\x1d", "\x1e", "\x1f"];

function joined(text: string, mark: string, separator: string): string {
  return text
    .split(mark)
    .map((piece) => piece.trim())
    .join(separator);
}

/** One line for each block, with no wrapping, numbering or column widths: one edit then changes one line. */
const formatters: Record<string, FormatCallback> = {
  view(_element, walk, builder) {
    // The roots are taken, not read: a page may have an element of this name too.
    for (const root of viewOf(builder).roots.splice(0)) {
      builder.openBlock();
      walk([root as unknown as DomNode], builder);
      builder.closeBlock();
    }
  },
  line({ name, children }, walk, builder) {
    builder.addInline(name === "li" ? LINE + BULLET : LINE);
    walk(children, builder);
    builder.addInline(LINE);
  },
  cell(cell, walk, builder) {
    if (domutils.prevElementSibling(cell as unknown as Element)) builder.addInline(CELL);
    walk(cell.children, builder);
  },
  link({ children, attribs }, walk, builder) {
    walk(children, builder);
    if (viewOf(builder).links && attribs.href) builder.addInline(` <${attribs.href}>`);
  },
  alt: ({ attribs }, _walk, builder) => builder.addInline(attribs.alt ? ` ${attribs.alt} ` : ""),
};

const ONE_LINE = { leadingLineBreaks: 1, trailingLineBreaks: 1 };

const toText: (html: string, view: View) => string = compile({
  wordwrap: false,
  whitespaceCharacters: " \t\r\n\f\u00a0",
  formatters,
  selectors: [
    ...UNSEEN.split(" ").map((selector) => ({ selector, format: "skip" })),
    ...BLOCKS.split(" ").map((selector) => ({ selector, format: "block", options: ONE_LINE })),
    { selector: "pre", options: ONE_LINE },
    { selector: "li", format: "line" },
    { selector: "tr", format: "line" },
    { selector: "td", format: "cell" },
    { selector: "th", format: "cell" },
    { selector: "a", format: "link" },
    { selector: "img", format: "alt" },
    { selector: "pantheon-view", format: "view" },
  ],
});

/** html-to-text takes only markup. This one element hands it the nodes that were parsed within bounds. */
function render(view: View): string {
  return toText("<pantheon-view>", view)
    .split(LINE)
    .map((line) => joined(joined(line, CELL, " | "), BULLET, "- "))
    .filter((line) => line !== "" && line !== "- ")
    .join("\n");
}

function contentsOf({ children }: Document | Element): Element {
  return new Element("div", {}, children);
}

/** The text of a piece of markup, such as a feed entry's. */
export function fragmentText(html: string, budget: NodeBudget): string {
  return render({ roots: [contentsOf(parse(html, budget))], links: false });
}

/** What a reader of the page sees. Scripts, styles, comments and attributes are not content. */
export function htmlText(html: string, { select, ignore, links }: Reading): string {
  const document = parse(html, new NodeBudget());
  const selected = find(select, document);
  if (select.length > 0 && selected.length === 0) throw nothingSelected();
  const ignored = find(ignore, document);
  const covered = new Set<AnyNode>([...selected, ...ignored]);
  const outermost = select.length > 0 ? selected.filter((node) => !isInside(node, covered)) : [document];
  // Renamed to an element that is skipped: taking each out of its parent would be quadratic.
  for (const element of ignored) element.name = "template";
  // A script or title is not seen on the page, but one that was asked for by name is wanted.
  const roots = outermost.map((node) =>
    isTag(node) && !["script", "title"].includes(node.name) ? node : contentsOf(node),
  );
  return render({ roots, links });
}
