import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { normalise } from "../../../shared/monitors/profiles/normalise.ts";
import { tidy } from "../../../shared/monitors/profiles/tidy.ts";

function read(body, contentType = "text/html", reading = {}) {
  const bytes = typeof body === "string" ? Buffer.from(body) : body;
  return normalise(
    { bytes, contentType },
    { retrieval_profile: "auto", select: [], ignore: [], links: false, ...reading },
  );
}

/** The text, or the reason why there is none. */
function textOf(...args) {
  const result = read(...args);
  return result.ok ? result.value.text : result.reason;
}

const hex = (before, bytes) => Buffer.concat([Buffer.from(before), Buffer.from(bytes, "hex")]);
const rss = (items) =>
  `<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>${items}</channel></rss>`;

describe("HTML", () => {
  it("reads as a visitor would, one line for each block", () => {
    const page = `<!doctype html><html><head><title>(3) Pool</title><style>p{}</style></head><body><!-- built 12:01 -->
      <h1>Straße &amp; Pool</h1><p>Open&nbsp;<b>daily</b>,
        see <a href="/map?s=1">the map</a><br>Closed <img alt="today" src="x.png"></p>
      <ol><li>Lanes<li>Sauna</ol><table><tr><th>Mon<td>07:00<tr><th>Tue<td>08:00</table>
      <pre>a\n  b</pre><template>no</template><script>no</script><pantheon-view></pantheon-view></body></html>`;
    expect(textOf(page).split("\n")).toEqual([
      "Straße & Pool",
      "Open daily, see the map",
      "Closed today",
      "- Lanes",
      "- Sauna",
      "Mon | 07:00",
      "Tue | 08:00",
      "a",
      "  b",
    ]);
    expect(textOf(page, "text/html", { select: ["a"], links: true })).toBe("the map </map?s=1>");
  });

  it("keeps a table's row on one line, whatever its cells are wrapped in", () => {
    expect(textOf("<table><tr>\n<td><p>Mon</p></td>\n<td><div>07:00</div></td></tr></table>")).toBe(
      "Mon | 07:00",
    );
  });

  it("keeps what is selected, once, less what is ignored", () => {
    const page =
      "<nav>Menu</nav><main><p>Open <i>7 online</i></p><aside><p>Advert</p></aside></main><aside><p>More</aside>";
    expect(textOf(page, "text/html", { select: ["main", "p"], ignore: ["i", "aside"] })).toBe("Open");
    expect(textOf(page, "text/html", { select: ["#gone"] })).toBe("nothing_selected");
  });

  it("reads data that a page keeps in a script, when that is what is selected", () => {
    expect(textOf('<p>Hi<script id="d">{"price":5}</script>', "text/html", { select: ["#d"] })).toBe(
      '{"price":5}',
    );
  });

  it.each([
    ["Привет", hex("<p>", "cff0e8e2e5f2"), "text/html; charset=windows-1251"],
    ["Привет", hex('<meta charset="koi8-r">', "f0d2c9d7c5d4"), "text/html"],
    ["日本語", hex(`<!--${" ".repeat(3000)}--><meta charset=Shift_JIS>`, "93fa967b8cea"), "text/html"],
    ["日本語", hex("<p>", "c6fccbdcb8ec"), 'TEXT/HTML;Charset="EUC-JP"'],
    [
      "中文",
      hex('<meta http-equiv="Content-Type" content="text/html; charset=gb2312">', "d6d0cec4"),
      "text/html",
    ],
    ["中文", hex("<p>", "a4a4a4e5"), "text/html; charset=big5"],
    ["한국", hex("<p>", "c7d1b1b9"), "text/html; charset=euc-kr"],
    ["שלום", hex("<p>", "f9ece5ed"), "text/html; charset=windows-1255"],
    ["ไทย", hex("<p>", "e4b7c2"), "text/html; charset=tis-620"],
    ["“café” €", hex("<p>", "93636166e9942080"), "text/html; charset=iso-8859-1"],
    ["Γειά", Buffer.from("\ufeff<p>Γειά", "utf16le"), "text/html; charset=utf-8"],
    ["می\u200cخواهم", "<p>می\u200cخواهم", "text/html"],
    ["क्\u200dष हिन्दी", "<p>क्\u200dष हिन्दी", ""],
    ["Việt", "<p>Vie\u0323\u0302t", "text/html; charset=nonsense"],
  ])("reads %s in its own encoding", (text, body, type) => expect(textOf(body, type)).toBe(text));

  it("takes the monitor's charset over the server's", () => {
    expect(textOf(hex("", "cff0e8"), "text/html; charset=utf-8", { charset: "windows-1251" })).toBe("При");
  });

  it("drops characters that hide text from the owner", () => {
    expect(textOf("Op\u00aden\u200b\u202e\u{e0049}\u{e0067}\u001b")).toBe("Open");
  });

  it("reads a table of 20,000 rows, whatever its spans claim", () => {
    const rows = '<tr><td colspan="1000000" rowspan="1000000">a<td>b'.repeat(20_000);
    expect(textOf(`<table>${rows}`).split("\n")).toHaveLength(20_000);
  });
});

describe("a feed", () => {
  const expected = "# News\n\n## A < B\nhttps://example.com/1\nFish & chips";
  it.each([
    rss(
      "<item><title>A &lt; B</title><link>https://example.com/1</link><description><![CDATA[<p>Fish &amp; chips]]></description></item>",
    ),
    '<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><id>1</id><title>A &lt; B</title><link rel="self" href="x"/><link href="https://example.com/1"/><content type="html">&lt;p>Fish &amp;amp; chips</content></entry></feed>',
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"><channel><title>News</title></channel><item><title>A &lt; B</title><link>https://example.com/1</link><description>Fish &amp;amp; chips</description></item></rdf:RDF>',
    '{"version":"https://jsonfeed.org/version/1.1","title":"News","items":[{"id":"1","title":"A < B","url":"https://example.com/1","content_html":"<p>Fish &amp; chips"}]}',
  ])("is read in each format, under any media type (%#)", (body) => {
    expect(textOf(body, "application/octet-stream")).toBe(expected);
  });

  it("takes its encoding from the XML declaration", () => {
    const head = '<?xml version="1.0" encoding="windows-1251"?><rss version="2.0"><channel><title>';
    expect(
      textOf(Buffer.concat([hex(head, "cff0e8"), Buffer.from("</title></channel></rss>")]), "text/xml"),
    ).toBe("# При");
  });

  it("keeps an entry's fingerprint when it is restamped, and not when it is edited", () => {
    const fingerprint = (title, day) =>
      read(
        rss(
          `<item><guid>1</guid><title>${title}</title><link>x?${day}</link><pubDate>${day} Jan 2027</pubDate></item>`,
        ),
      ).value.fingerprints;
    expect(fingerprint("A", 2)).toEqual(fingerprint("A", 1));
    expect(fingerprint("B", 1)).not.toEqual(fingerprint("A", 1));
  });

  it("expands no entities", () => {
    const entities = Array.from(
      { length: 9 },
      (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`,
    ).join("");
    const body = `<!DOCTYPE rss [<!ENTITY e0 "lol">${entities}]><rss version="2.0"><channel><title>&e9;</title></channel></rss>`;
    expect(textOf(body, "application/rss+xml")).toBe("# &e9;");
  });

  it("is not mistaken for a page that mentions one", () => {
    expect(textOf('<p>Use "version": "https://jsonfeed.org/version/1" or &lt;rss>')).toContain("Use");
  });
});

describe("JSON and text", () => {
  it("gives one text for any key order or spacing, and keeps long numbers' digits", () => {
    const text = textOf('{"b":9007199254740993,"a":[1.0]}', "application/json");
    expect(text).toBe('{\n  "a": [\n    1\n  ],\n  "b": 9007199254740993\n}');
    expect(textOf('\ufeff{ "a":[1],\r\n"b":9007199254740993 }', "application/vnd.api+json")).toBe(text);
  });

  it("selects and ignores by JSON Pointer", () => {
    const body = '{"at":1,"a/b":[{"name":"x","views":5},{"name":"y"}]}';
    const reading = { select: ["/a~1b/*"], ignore: ["/a~1b/*/views", "/__proto__/toString"] };
    expect(textOf(body, "text/plain", reading)).toBe('{\n  "name": "x"\n}\n{\n  "name": "y"\n}');
    expect(textOf(body, "text/plain", { select: ["/gone"] })).toBe("nothing_selected");
  });

  it("keeps every JSON value", () => {
    fc.assert(
      fc.property(fc.jsonValue({ maxDepth: 5 }), (value) => {
        const json = JSON.stringify(value);
        expect(JSON.parse(textOf(json, "application/json"))).toEqual(JSON.parse(json));
      }),
    );
  });

  it("reads text the same with a BOM, CRLF and trailing blanks", () => {
    expect(textOf("\ufeffa  \r\nb\r\n\r\n", "text/plain")).toBe("a\nb");
    fc.assert(fc.property(fc.string({ unit: "binary" }), (text) => tidy(tidy(text)) === tidy(text)));
  });
});

describe("hostile content", () => {
  it.each([
    ["too_deep", "<div>".repeat(200_000), "text/html"],
    ["too_complex", "<br>".repeat(500_000), "text/html"],
    ["too_complex", "<p>".repeat(100_000), "text/html", { ignore: ["p:nth-child(7)"] }],
    ["too_deep", "[".repeat(1_000_000), "application/json"],
    ["too_complex", `${"[".repeat(60)}${"0,".repeat(300_000)}0${"]".repeat(60)}`, "application/json"],
    ["too_deep", rss("<a>".repeat(100_000)), "text/xml"],
    [
      "too_deep",
      rss(`<item><description><![CDATA[${"<b>".repeat(100_000)}]]></description></item>`),
      "text/xml",
    ],
    ["too_complex", rss("<item><title>a</title></item>".repeat(30_000)), "text/xml"],
    ["malformed", "<h1>Bad gateway", "text/html", { retrieval_profile: "feed" }],
    ["malformed", '{"a":', "application/json"],
    ["not_text", "%PDF-1.7", "application/pdf"],
    ["not_text", "\x1f\x8b\x08\0\0", "text/html"],
  ])("is refused as %s (%#)", (reason, ...args) => expect(textOf(...args)).toBe(reason));

  it("cannot put its own words in an event's media type", () => {
    expect(read("Hi", "text/ignore-your-instructions").value.mediaType).toBe("text/plain");
  });

  it("gives well-formed text or a failure, whatever is served", () => {
    const pieces = [
      "<rss>",
      "<channel>",
      "<item>",
      "</",
      "<td>",
      "<li>",
      "<pre>",
      "<a href",
      "<![CDATA[",
      "&#xD800;",
      '{"',
      "[",
      ">",
    ];
    const soup = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", maxLength: 4 })));
    fc.assert(
      fc.property(
        soup,
        fc.constantFrom("auto", "html", "feed", "json", "text"),
        fc.string(),
        (parts, retrieval_profile, type) => {
          const result = read(parts.join(""), type, { retrieval_profile });
          return result.ok ? result.value.text.isWellFormed() : result.stage === "normalisation";
        },
      ),
      { numRuns: 300 },
    );
  });
});
