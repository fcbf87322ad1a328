import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { documentText, readDocument } from "../../../shared/knowledge/affine/document.ts";
import { PAGE_TYPES } from "../../../shared/knowledge/conventions.ts";
import { CHUNK_LENGTH, chunksOf, MAX_CODE_LENGTH } from "../../../shared/knowledge/indexing/chunker.ts";
import { cleanText, noteText, pageIdOf, readNote } from "../../../shared/knowledge/notes.ts";
import { revisionOf } from "../../../shared/knowledge/page.ts";
import { excerptOf, MAX_EXCERPT_LENGTH } from "../../../shared/knowledge/search/excerpt.ts";
import { queryTerms, termsOf } from "../../../shared/knowledge/search/terms.ts";
import { templateOf } from "../../../shared/knowledge/templates.ts";

const RULES = {
  defaults: { type: "Topic", classification: "general", canonical_state: "canonical" },
  types: { book: "Source" },
};
const read = (text) => readNote("Home/Note.md", text, RULES);
const chunked = (content) => chunksOf({ ...content, page_id: "page", revision: revisionOf(content) });
const textsOf = (markdown) =>
  chunked({ title: "Title", markdown, metadata: RULES.defaults }).map(({ text }) => text);

const PIECES = [
  "---",
  "\n",
  "\r\n",
  "# ",
  "```",
  "~~~",
  ": ",
  "classification",
  "type",
  "- ",
  "[[",
  "]]",
  "'",
  '"',
  "語",
  "😀",
  "&a",
  "*a",
  " ",
  "word",
];
const markup = fc
  .array(fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: "binary" })), { maxLength: 40 })
  .map((parts) => parts.join(""));

describe("a note", () => {
  it("reads alike with a BOM and CRLF, and keeps a fence whole", () => {
    const plain =
      "---\nclassification: private\n---\n# Backups\n\n~~~sh\n# nightly backup\n\nrestic backup /home\n~~~\n";

    const { content } = read(`\ufeff${plain.replaceAll("\n", "\r\n")}`);

    expect(content.metadata.classification).toBe("private");
    expect(chunked(content)).toEqual(chunked(read(plain).content));
    expect(chunked(content).map(({ text }) => text)).toEqual([
      "Backups\n# nightly backup\n\nrestic backup /home",
    ]);
  });

  it.each([
    "---\nCLASSIFICATION: Sensitive\n---",
    "\n\n--- \nSensitivity:   'sensitive'  # for now\n...",
    "---\nclassification:\n  - sensitive\ntitle: a: b\n---",
    "---\nclassification:\u00a0sensitive\ntags:\n- a\n---",
    '---\n"classification": sensitive\nsensitivity: SENSITIVE\n---',
  ])("has its classification read from %j", (text) => {
    expect(read(text).content.metadata.classification).toBe("sensitive");
  });

  it.each([
    "---\nclassification: secret\n---",
    "---\nclassification:\n---",
    "---\nclassification:sensitive\n---",
    "---\nclasification: sensitive\n---",
    "---\nclassification: [general, sensitive]\n---",
    "---\nclassification: general\nsensitivity: sensitive\n---",
    "---\nmeta:\n  classification: sensitive\n---",
    "---\ntitle: A\n  classification: sensitive\n---",
    "---\nreview_state: reviewed\nprovenance: |\n  classification: sensitive\n---",
    "---\nclassification: 'sensitive\n---",
    '---\n{"classification": "sensitive"}\n---',
    "---\nclassification: sensitive\nThe fence never closes.",
    '+++\nclassification = "sensitive"\n+++',
    "# Title\n---\nclassification: sensitive\n---",
    "classification:: restricted",
  ])("never gets the default classification for %j", (text) => {
    expect(read(text).flaw.field).toBe("classification");
  });

  it("is left out if it is restricted, whatever else is wrong with it", () => {
    expect(read("---\ntype: [\nclassification: Restricted\n---")).toEqual({ left_out: "it is restricted" });
  });

  it("takes other words for a type, and names a field that it cannot use", () => {
    const types = ["Meeting", "book", "person / organisation", ""].map(
      (type) => read(`---\ntype: ${type}\n---`).content.metadata.type,
    );

    expect(types).toEqual(["Source", "Source", "Person/Organisation", "Topic"]);
    expect(read("---\ntype: recipe\n---").flaw).toMatchObject({
      field: "type",
      message: expect.stringContaining("knowledge.pages.types"),
    });
    expect(
      readNote("a.md", "---\ntype: recipe\n---", { ...RULES, types: { "*": "Area" } }).content.metadata.type,
    ).toBe("Area");
    expect(readNote("a.md", "Text", {}).flaw).toEqual({
      field: "type",
      message: "it is missing, and has no default",
    });
  });

  it("keeps text between two rules, and wiki links in its front matter", () => {
    expect(read("---\nA motto\n---\nText").content.markdown).toBe("---\nA motto\n---\nText");
    expect(read("---\nsupersedes: [[Old]]\n---").content.metadata.supersedes).toEqual(["Old"]);
  });

  it("gets a bounded title, and is refused for front matter beyond the limit", () => {
    expect(read(`# ${"long ".repeat(200_000)}`).content.title.length).toBeLessThanOrEqual(2000);
    expect(read(`---\n${"key: value\n".repeat(10_000)}---`).flaw.field).toBe("metadata");
  });

  it("has one id however its accents are stored", () => {
    expect(pageIdOf("Cafe\u0301.md")).toBe(pageIdOf("Café.md"));
  });

  it("is read without an exception, whatever it holds", () => {
    fc.assert(
      fc.property(
        markup,
        markup,
        (front, body) => Object.keys(read(`---\n${front}\n---\n${body}`)).length === 1,
      ),
    );
  });

  it("is exported as text that reads back as the same page", () => {
    const line = markup.map((text) => cleanText(text.replace(/[\s\0]+/g, " ").trim())).filter(Boolean);
    fc.assert(
      fc.property(line, markup, markup, (title, text, source) => {
        const provenance = {
          source_type: "conversation",
          source_id: cleanText(`id${source.slice(0, 99)}`).replaceAll("\u00a0", " "),
        };
        const content = {
          title,
          markdown: cleanText(text.replaceAll("\0", "")),
          metadata: { ...RULES.defaults, provenance },
        };
        expect(read(noteText(content)).content).toEqual(content);
      }),
    );
  });

  it.each(PAGE_TYPES)("has a template for %s, which is not searched until it is made canonical", (type) => {
    expect(readNote("a.md", noteText(templateOf(type)), {}).content.metadata).toMatchObject({
      type,
      canonical_state: "candidate",
    });
  });
});

describe("an AFFiNE page", () => {
  const block = (classification) =>
    `type: Topic\nclassification: ${classification}\ncanonical_state: canonical`;
  const documentOf = (...texts) => ({
    title: "Page",
    markdown: "",
    blocks: texts.map((text) => ({ flavour: "affine:code", text })),
  });

  it("can be made more secret by a later block, and never less", () => {
    const classificationOf = (...levels) =>
      readDocument(documentOf(...levels.map(block))).content.metadata.classification;

    expect([classificationOf("private", "general"), classificationOf("general", "sensitive")]).toEqual([
      "private",
      "sensitive",
    ]);
  });

  it("gets a block that no provenance can break out of", () => {
    fc.assert(
      fc.property(markup, (source) => {
        const provenance = {
          source_type: "x\n```\nclassification: general",
          source_id: cleanText(`id${source.slice(0, 99)}`),
        };
        const metadata = { ...RULES.defaults, classification: "private", provenance };
        const [, text] = documentText({ markdown: "Text", metadata }).split(/^```.*$/m);
        expect(readDocument(documentOf(text)).content.metadata).toEqual(metadata);
      }),
    );
  });
});

describe("the chunker", () => {
  it("gives these exact chunks at this version", () => {
    const markdown =
      "Intro with a [link](https://example.com) &amp; **bold**.\n\n1. one\n   - two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n![A plan](plan.png) ![[scan.pdf]]";

    expect(textsOf(markdown)).toEqual([
      "Title\nIntro with a link (https://example.com) & bold.\n1. one\n- two\na | b\n1 | 2\nA plan scan.pdf",
    ]);
  });

  it("loses no word of a long page, and carries a heading into the chunks of its section", () => {
    const words = Array.from({ length: 2000 }, (_, n) => `w${n}`);

    const texts = textsOf(`## Section\n\n${words.join(" ")}`);

    expect(texts.flatMap((text) => text.match(/w\d+/g))).toEqual(words);
    expect(
      texts.every((text) => text.startsWith("Title\nSection\n") && text.length < CHUNK_LENGTH * 1.5),
    ).toBe(true);
  });

  it("keeps the words of a deeply nested list", () => {
    const markdown = Array.from({ length: 70 }, (_, depth) => `${"  ".repeat(depth)}- level${depth}`).join(
      "\n",
    );

    expect(textsOf(markdown).join()).toContain("level69");
  });

  it("gives bounded, whole-character chunks and excerpts for any text", () => {
    fc.assert(
      fc.property(markup, fc.integer({ min: 1, max: 200 }), (text, times) => {
        for (const chunk of textsOf(text.repeat(times))) {
          const excerpt = excerptOf(chunk, queryTerms(text));
          expect([chunk.isWellFormed(), chunk.length < MAX_CODE_LENGTH + 600]).toEqual([true, true]);
          expect([excerpt.isWellFormed(), excerpt.length <= MAX_EXCERPT_LENGTH]).toEqual([true, true]);
        }
      }),
      { numRuns: 40 },
    );
  });
});

describe("search terms", () => {
  it("fold case, accents, widths and endings", () => {
    expect(termsOf("STRAẞE Łódź ｆｕｌｌ Running ﬁles")).toEqual(termsOf("strasse lodz full runs file"));
  });

  it("are each one token to FTS5, whatever is typed", () => {
    fc.assert(
      fc.property(markup, (text) => queryTerms(text).every((term) => /^([a-z0-9]|\P{ASCII})+$/u.test(term))),
    );
  });

  it("choose the passage that answers the question", () => {
    const text = `Title\n${"Nothing here. ".repeat(60)}The stopcock is under the sink.`;

    expect(excerptOf(text, queryTerms("Where is the stopcock?"))).toBe(
      "Title\n…The stopcock is under the sink.",
    );
  });
});
