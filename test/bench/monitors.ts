// Times `captures.run` and `captures.read` through a gateway, on ordinary and hostile sources: node test/bench/monitors.ts
import { PageServer } from "../../cli/gates/page-server.ts";
import { freshDeployment } from "../support/deployment.ts";
import { CAPTURE_TOOLS, monitorsAt, served } from "../support/monitors.ts";

const MB = 1_000_000;
const fill = (piece, bytes) => piece.repeat(bytes / Buffer.byteLength(piece));
const many = (count, piece) => Array.from({ length: count }, (_, n) => piece(n)).join("");
const article = (n) =>
  `<div class="row"><h2>Story ${n}</h2><p>${"Some <a href='/x'>ordinary</a> words here. ".repeat(4)}</p></div>`;
const entry = (n) =>
  `<item><guid>${n}</guid><title>Story ${n}</title><description><![CDATA[${article(n)}]]></description></item>`;
const rss = (items) => `<rss version="2.0"><channel><title>News</title>${items}</channel></rss>`;

const SOURCES = {
  "page-small": ["text/html", many(40, article)],
  "page-large": ["text/html", many(4000, article)],
  "page-huge": ["text/html", many(20_000, article)],
  table: ["text/html", `<table>${many(30_000, (n) => `<tr><td>${n}<td>a<td>b`)}`],
  feed: ["text/xml", rss(many(3000, entry))],
  json: ["application/json", `[${many(30_000, (n) => `{"id":${n},"name":"Story ${n}"},`)}0]`],
  text: ["text/plain", many(60_000, (n) => `Line ${n} of text\n`)],
  "hostile-deep": ["text/html", fill("<div>", MB)],
  "hostile-deep-and-wide": ["text/html", "<ul><li><table><tr><td>".repeat(190) + fill("<p>a", MB / 2)],
  "hostile-closers": ["text/html", "<b>".repeat(990) + fill("</i>", MB)],
  "hostile-breaks": ["text/html", `a${fill("<br>", MB)}a`],
  "hostile-cells": ["text/html", `<table><tr>${fill("<td>a", MB / 2)}`],
  "hostile-words": ["text/html", fill("a ", 8 * MB)],
  "hostile-spaces": ["text/html", `<pre>a${fill(" ", MB)}a</pre>a${fill(" ", MB)}a`],
  "hostile-marks": ["text/plain", `a${fill("\u0301\u0323", 8 * MB)}`],
  "hostile-attributes": ["text/html", `<p ${many(150_000, (n) => `a${n} `)}>a`],
  "hostile-prolog": ["text/xml", `${fill("<!", MB)}<rss>`],
  "hostile-feed-text": ["text/xml", rss(`<item><title>${fill("<![CDATA[ &amp; <!--", MB)}</title></item>`)],
  "hostile-feed-spaces": ["text/xml", rss(`<item><title a${fill(" ", MB / 2)}b>a</title></item>`)],
  "hostile-feed-author": [
    "text/xml",
    rss(`<item><title>a</title><author>${fill("(a@ [", MB)}</author></item>`),
  ],
  "hostile-feed-roots": ["application/rss+xml", fill("<rss ", MB)],
  "hostile-number": ["application/json", `[0.${fill("0", MB)}1]`],
};

const chosen = Object.entries(SOURCES).filter(([id]) => id.includes(process.argv[2] ?? ""));
const site = await new PageServer().start();
const monitors = monitorsAt(
  site,
  Object.fromEntries(chosen.map(([id]) => [id, { maximum_bytes: 8_388_608 }])),
);
const stack = await freshDeployment(
  { monitors, workloads: { huginn: { tools: CAPTURE_TOOLS } } },
  { allowedSources: [site.host] },
);

async function timed(tool, args) {
  const startMs = performance.now();
  const { result, safe_message } = await stack.agent("huginn").call(tool, args);
  return { ms: Math.round(performance.now() - startMs), answer: result?.structuredContent, safe_message };
}

try {
  for (const [monitor_id, [type, body]] of chosen) {
    site.pages.set(`/${monitor_id}`, served(body, { "content-type": type }));
    const first = await timed("captures.run", { monitor_id });
    const again = await timed("captures.run", { monitor_id });
    const read = first.answer && (await timed("captures.read", { capture_id: first.answer.capture_id }));
    const figures = `${Math.round(Buffer.byteLength(body) / 1000)} kB, first ${first.ms} ms, again ${again.ms} ms`;
    console.log(`${monitor_id.padEnd(22)} ${figures}, ${read ? `read ${read.ms} ms` : first.safe_message}`);
  }
} finally {
  await stack.dispose();
  site.stop();
}
