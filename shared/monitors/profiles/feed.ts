import { parseFeed } from "feedsmith";
import { Parser } from "htmlparser2";
import { hashJson } from "../../crypto/hash.ts";
import { Unreadable } from "../failure.ts";
import { fragmentText } from "./html.ts";
import { requireBoundedJson } from "./json.ts";
import { MAX_DATA_DEPTH, NodeBudget, tooDeep } from "./limits.ts";
import { tidy } from "./tidy.ts";

const MAX_ENTRIES = 20_000;
const MAX_ATTRIBUTES = 100;
const FINGERPRINT_LENGTH = 16;

interface Entry {
  id?: string;
  title?: string;
  link?: string;
  date?: string;
  body?: string;
}

function requireBoundedXml(xml: string): void {
  const budget = new NodeBudget();
  let depth = 0;
  let attributes = 0;
  const handler = {
    onopentagname(): void {
      attributes = 0;
      if (++depth > MAX_DATA_DEPTH) throw tooDeep(MAX_DATA_DEPTH);
      budget.spend();
    },
    onattribute(): void {
      if (++attributes > MAX_ATTRIBUTES)
        throw new Unreadable("too_complex", `An element has more than ${MAX_ATTRIBUTES} attributes.`);
    },
    onclosetag: (): void => void depth--,
  };
  new Parser(handler, { xmlMode: true, decodeEntities: false }).end(xml);
}

function parse(source: string): ReturnType<typeof parseFeed<string>> {
  if (source.trimStart().startsWith("{")) requireBoundedJson(source);
  else requireBoundedXml(source);
  try {
    return parseFeed<string>(source);
  } catch {
    throw new Unreadable("malformed", "The content is not an RSS, Atom or JSON feed.");
  }
}

function contentOf(source: string): { title?: string; entries: Entry[] } {
  const budget = new NodeBudget();
  const html = (markup?: string): string | undefined => markup && fragmentText(markup, budget);
  const typed = (text?: { value?: string; type?: string }): string | undefined =>
    text?.type?.includes("html") ? html(text.value) : text?.value;

  const { format, feed } = parse(source);
  switch (format) {
    case "atom":
      return {
        title: typed(feed.title),
        entries: (feed.entries ?? []).map((entry) => ({
          id: entry.id,
          title: typed(entry.title),
          link: entry.links?.find(({ rel = "alternate" }) => rel === "alternate")?.href,
          date: entry.published ?? entry.updated,
          body: typed(entry.content) ?? typed(entry.summary),
        })),
      };
    case "json":
      return {
        title: feed.title,
        entries: (feed.items ?? []).map((item) => ({
          id: item.id,
          title: item.title,
          link: item.url,
          date: item.date_published,
          body: item.content_text ?? html(item.content_html) ?? item.summary,
        })),
      };
    default:
      return {
        title: feed.title,
        entries: (feed.items ?? []).map((item) => ({
          id: "guid" in item ? item.guid?.value : undefined,
          title: item.title,
          link: item.link,
          date: "pubDate" in item ? item.pubDate : item.dc?.dates?.[0],
          body: html(item.content?.encoded ?? item.description),
        })),
      };
  }
}

/**
 * The entries, newest first, and a fingerprint of each. Dates are left out of it, and so is the link of an entry
 * with an id: feeds restamp the one and add tracking codes to the other.
 */
export function feedText(source: string): { text: string; fingerprints: string[] } {
  const { title = "Untitled feed", entries } = contentOf(source);
  if (entries.length > MAX_ENTRIES)
    throw new Unreadable("too_complex", `The feed has more than ${MAX_ENTRIES} entries.`);
  const sorted = entries
    .map(({ id, title = "", link = "", date = "", body = "" }) => ({
      fingerprint: hashJson([id ?? link, title, body].map(tidy)).slice(0, FINGERPRINT_LENGTH),
      dateMs: Date.parse(date) || 0,
      text: [`## ${title}`, link, date, body].filter(Boolean).join("\n"),
    }))
    .sort((a, b) => b.dateMs - a.dateMs || (a.fingerprint < b.fingerprint ? -1 : 1));
  return {
    text: [`# ${title}`, ...sorted.map(({ text }) => text)].join("\n\n"),
    fingerprints: sorted.map(({ fingerprint }) => fingerprint),
  };
}
